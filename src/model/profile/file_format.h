/* The steps between a profile and its files. docs/reference/formats.md has the format. */
#pragma once

#include "base/gzip.h"
#include "schema.h"

enum { FORMAT_VERSION = 1 };

enum encoding { ENCODING_NUMBERS = 'n', ENCODING_STEPS = 'd', ENCODING_TEXT = 't' };

void columns_write(const struct profile *profile, struct gzip *gzip);
/* Fills a zeroed profile, which the caller frees whatever happens, and checks it. It gives up, with
 * `err->number` E2BIG, rather than take more than `most_memory` bytes. */
bool columns_read(const uint8_t *bytes, size_t size, uint64_t most_memory, struct profile *profile,
                  struct error *err);

bool stored_check(const struct stored *stored, struct error *err);
/* How much memory loading may take. */
uint64_t sizes_allow_memory(const struct gzip_totals *totals);
/* Whether data of these sizes is within the limits. */
bool sizes_check(const struct gzip_totals *totals, struct error *err);
