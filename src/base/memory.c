/* Allocation that callers need not check. */
#include "base.h"

#include <stdlib.h>
#include <string.h>

void memory_run_out(void)
{
    (void)fputs("fnstat: out of memory; see whether `ulimit -v` limits it\n", stderr);
    exit(STATUS_FAILED);
}

static void *checked(void *memory)
{
    if (!memory)
        memory_run_out();
    return memory;
}

void *must_alloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *must_resize(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count ? count : 1, size ? size : 1));
}

void *must_copy(const void *memory, size_t count, size_t size)
{
    void *copy = must_resize(NULL, count, size);

    return count ? memcpy(copy, memory, count * size) : copy;
}

void *array_make_room(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (items && count < *capacity)
        return items;
    *capacity = count < 4 ? 8 : count * 2;
    return must_resize(items, *capacity, item_size);
}

FILE *text_stream(char **text, size_t *size)
{
    return checked(open_memstream(text, size));
}

void text_stream_close(FILE *stream)
{
    bool failed = ferror(stream);

    if (fclose(stream) != 0 || failed)
        memory_run_out();
}
