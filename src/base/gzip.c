#include "base/gzip.h"

#include <stdlib.h>
#include <sys/param.h>
#include <zlib.h>

enum {
    GZIP_WINDOW = MAX_WBITS + 16, /* the 16 asks zlib for gzip's header and trailer */
    GZIP_LEVEL = 2,
    GZIP_MEMORY_LEVEL = 8,
    CHUNK_SIZE = 1 << 16,
};

struct gzip {
    z_stream stream;
    FILE *out;
};

/* With this, and sound arguments, zlib can fail only on bad input. */
static void *zlib_alloc(void *unused, unsigned count, unsigned size)
{
    (void)unused;
    return must_alloc(count, size);
}

struct gzip *gzip_new(FILE *out)
{
    struct gzip *gzip = must_alloc(1, sizeof *gzip);

    gzip->out = out;
    gzip->stream.zalloc = zlib_alloc;
    (void)deflateInit2(&gzip->stream, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY_LEVEL,
                       Z_DEFAULT_STRATEGY);
    return gzip;
}

static void drain(struct gzip *gzip, int flush)
{
    uint8_t chunk[CHUNK_SIZE];

    do {
        gzip->stream.next_out = chunk;
        gzip->stream.avail_out = sizeof chunk;
        (void)deflate(&gzip->stream, flush);
        fwrite(chunk, 1, sizeof chunk - gzip->stream.avail_out, gzip->out);
    } while (gzip->stream.avail_out == 0);
    gzip->stream.next_out = NULL;
}

void gzip_write(struct gzip *gzip, const byte_buffer *bytes)
{
    for (size_t done = 0; done < bytes->count; done += CHUNK_SIZE) {
        gzip->stream.next_in = bytes->items + done;
        gzip->stream.avail_in = (uInt)MIN(bytes->count - done, (size_t)CHUNK_SIZE);
        drain(gzip, Z_NO_FLUSH);
    }
}

struct gzip_totals gzip_finish(struct gzip *gzip)
{
    drain(gzip, Z_FINISH);

    const z_stream *stream = &gzip->stream;
    struct gzip_totals totals = {stream->total_out, stream->total_in, (uint32_t)stream->adler};
    (void)deflateEnd(&gzip->stream);
    free(gzip);
    return totals;
}

bool gzip_read(FILE *in, const struct gzip_totals *totals, uint8_t *unpacked)
{
    z_stream stream = {
        .next_out = unpacked, .avail_out = (uInt)totals->unpacked_bytes, .zalloc = zlib_alloc};
    uint8_t chunk[CHUNK_SIZE];
    int status = inflateInit2(&stream, GZIP_WINDOW);

    while (status == Z_OK) {
        if (stream.avail_in == 0) {
            stream.next_in = chunk;
            stream.avail_in = (uInt)fread(chunk, 1, sizeof chunk, in);
        }
        status = inflate(&stream, Z_NO_FLUSH);
    }
    bool is_whole = status == Z_STREAM_END && stream.total_in == totals->packed_bytes &&
                    stream.total_out == totals->unpacked_bytes && stream.adler == totals->crc32;
    (void)inflateEnd(&stream);
    return is_whole;
}
