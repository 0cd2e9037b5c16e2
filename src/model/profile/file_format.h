/* The steps between a profile and its files. docs/reference/formats.md has the format. */
#ifndef FNSTAT_MODEL_PROFILE_FORMAT_H
#define FNSTAT_MODEL_PROFILE_FORMAT_H

#include "schema.h"

enum { FORMAT_VERSION = 1 };

enum encoding { ENCODING_NUMBERS = 'n', ENCODING_STEPS = 'd', ENCODING_TEXT = 't' };

struct bytes {
    uint8_t *at;
    size_t size, capacity;
};

/* These append. The caller frees `at`. */
void bytes_put(struct bytes *bytes, const void *from, size_t size);
void bytes_put_varint(struct bytes *bytes, uint64_t number);

/* A gzip stream that is written as it goes. */
struct gzip;

struct gzip_totals {
    uint64_t packed_bytes, unpacked_bytes;
    uint32_t crc32; /* of the unpacked bytes */
};

struct gzip *gzip_new(FILE *out) __attribute__((returns_nonnull));
void gzip_write(struct gzip *gzip, const struct bytes *bytes);
/* Frees it too. */
struct gzip_totals gzip_finish(struct gzip *gzip);
/* Fills `unpacked`. False unless `in` is one whole stream with exactly those totals. */
bool gzip_read(FILE *in, const struct gzip_totals *totals, uint8_t *unpacked);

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

#endif
