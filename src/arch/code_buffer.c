/* The buffer that machine code is written to, which is the same for every architecture. */
#include "arch/emit.h"

#include <stdlib.h>
#include <string.h>

uint8_t *code_extend(struct code_buffer *copy, size_t size)
{
    enum { LEAST_ROOM = 64 };
    size_t count = copy->bytes.count += size;

    if (count >= copy->bytes.capacity) {
        copy->bytes.capacity = 2 * count + LEAST_ROOM;
        copy->bytes.items = must_resize(copy->bytes.items, copy->bytes.capacity, 1);
    }
    return copy->bytes.items + count - size;
}

void code_emit(struct code_buffer *copy, const void *bytes, size_t size)
{
    memcpy(code_extend(copy, size), bytes, size);
}

void code_emit_address(struct code_buffer *copy, uint64_t address)
{
    array_push(&copy->relocations, {code_here(copy), address, RELOCATE_ADDRESS});
    code_emit(copy, &address, sizeof address);
}

void code_buffer_free(struct code_buffer *copy)
{
    array_free(&copy->bytes);
    array_free(&copy->pc_map);
    array_free(&copy->relocations);
}
