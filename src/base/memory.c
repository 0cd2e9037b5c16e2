/* Allocation that callers need not check. */
#include "base/base.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static bool (*free_reserve)(void);
static bool is_short;

void memory_set_reserve(bool (*release)(void))
{
    free_reserve = release;
    is_short = false;
}

bool memory_is_short(void)
{
    return is_short;
}

void memory_run_out(void)
{
    say_message(&(struct message){.text = MEMORY_RUN_OUT});
    exit(STATUS_FAILED);
}

/* Returns only if it is worth trying again. */
static void find_memory(void)
{
    if (!free_reserve || !free_reserve())
        memory_run_out();
    is_short = true;
}

void *must_alloc(size_t count, size_t size)
{
    void *memory = NULL;

    while (!(memory = calloc(count ? count : 1, size ? size : 1)))
        find_memory();
    return memory;
}

void *must_resize(void *memory, size_t count, size_t size)
{
    void *resized = NULL;

    while (!(resized = reallocarray(memory, count ? count : 1, size ? size : 1)))
        find_memory();
    return resized;
}

void *must_copy(const void *memory, size_t count, size_t size)
{
    void *copy = must_resize(NULL, count, size);

    return count ? memcpy(copy, memory, count * size) : copy;
}

void *array_make_room(void *items, size_t count, size_t *capacity, size_t item_size)
{
    enum { FIRST_BYTES = 24 }; /* malloc's least; most arrays never get a second item */

    if (items && count < *capacity)
        return items;
    *capacity = count ? count * 2 : MAX(FIRST_BYTES / item_size, 1);
    return must_resize(items, *capacity, item_size);
}

FILE *text_stream(char **text, size_t *size)
{
    FILE *stream = NULL;

    while (!(stream = open_memstream(text, size)))
        find_memory();
    return stream;
}

void text_stream_close(FILE *stream)
{
    bool failed = ferror(stream);

    if (fclose(stream) != 0 || failed)
        memory_run_out();
}
