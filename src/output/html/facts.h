/* The text of a page, and all that fnstat works out for it. profile.js has the types. */
#pragma once

#include "document.h"
#include "output/wording.h"

/* What was run, where and how. */
void facts_put_run(struct json *json, const struct profile *profile);
/* `order` lists the functions as the page numbers them. */
void facts_put_code(struct json *json, const struct profile *profile, const uint32_t *order);
void facts_put_accesses(struct json *json, const struct profile *profile);

/* The whole program's metrics; then the threads and the groups of those with one name, each with
 * its own. */
void facts_put_metrics(struct json *json, const struct profile *profile);
