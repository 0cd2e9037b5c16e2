/* A profile in the formats of other tools. Each has a file in src/output/export and a row in
 * formats.c, from which `fnstat report` makes its option and its help. */
#pragma once

#include "model/profile.h"

/* A failed write shows on the stream. */
typedef void profile_writer(const struct profile *profile, FILE *out);

struct export_format {
    const char *option, *help;
    profile_writer *write;
    bool is_binary; /* and so not for a terminal */
};

/* NULL past the last. */
const struct export_format *export_format_at(size_t index);
