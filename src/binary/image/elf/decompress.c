/* The formats of compressed debug data that libelf does not read. */
#include "elf_file.h"

#include <lzma.h>
#include <stdlib.h>
#include <zstd.h>

/* zlib cannot pack more tightly than this, and libelf holds its sections to the same. A small
 * section, such as many copies of one table, may still do so. */
enum { MOST_GROWTH = 1032, ALWAYS_ALLOWED = 16 << 20 };
/* `xz -9` asks for 65 MiB. */
enum { MOST_XZ_MEMORY = 128 << 20 };

static uint64_t size_limit(struct bytes packed)
{
    return ALWAYS_ALLOWED + (uint64_t)MOST_GROWTH * packed.size;
}

/* Both use malloc itself, since a size that the file made up must not end the run. */
struct bytes decompress_zstd(struct bytes packed, uint64_t size)
{
    uint8_t *data = size && size <= size_limit(packed) ? malloc(size) : NULL;

    if (data && ZSTD_decompress(data, size, packed.data, packed.size) == size)
        return (struct bytes){data, size};
    free(data);
    return (struct bytes){0};
}

struct bytes decompress_xz(struct bytes packed)
{
    lzma_stream stream = {.next_in = packed.data, .avail_in = packed.size};
    lzma_ret status = lzma_stream_decoder(&stream, MOST_XZ_MEMORY, 0);
    uint8_t *data = NULL;

    while (status == LZMA_OK && stream.total_out < size_limit(packed)) {
        size_t room = stream.total_out + packed.size + MEMORY_PAGE;
        uint8_t *larger = realloc(data, stream.total_out + room);
        if (!larger)
            break;
        data = larger;
        stream.next_out = data + stream.total_out;
        stream.avail_out = room;
        status = lzma_code(&stream, LZMA_FINISH);
    }

    struct bytes whole = {data, stream.total_out};
    lzma_end(&stream);
    if (status == LZMA_STREAM_END)
        return whole;
    free(data);
    return (struct bytes){0};
}
