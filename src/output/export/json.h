/* The parts of `report --json`. Keys may be added; none may go or change its meaning. */
#pragma once

#include "base/json.h"
#include "output/wording.h"

/* Each writes the key of its name. */
void export_functions(struct json *json, const struct profile *profile);
void export_waits(struct json *json, const struct profile *profile);
void export_faults(struct json *json, const struct profile *profile);
void export_accesses(struct json *json, const struct profile *profile);

/* Writes the keys "name" and "object", which are null for PROFILE_NONE. */
void export_name(struct json *json, const struct profile *profile, uint32_t function);
/* Writes the key as null, and returns false, if the part was not collected. */
bool export_has(struct json *json, const struct profile *profile, enum profile_part part,
                const char *key);
