/* Gzip, in which a profile's data and pprof's are packed. */
#pragma once

#include "base/buffer.h"

/* A gzip stream that is written as it goes. */
struct gzip;

struct gzip_totals {
    uint64_t packed_bytes, unpacked_bytes;
    uint32_t crc32; /* of the unpacked bytes */
};

struct gzip *gzip_new(FILE *out) __attribute__((returns_nonnull));
void gzip_write(struct gzip *gzip, const byte_buffer *bytes);
/* Frees it too. */
struct gzip_totals gzip_finish(struct gzip *gzip);
/* Fills `unpacked`. False unless `in` is one whole stream with exactly those totals. */
bool gzip_read(FILE *in, const struct gzip_totals *totals, uint8_t *unpacked);
