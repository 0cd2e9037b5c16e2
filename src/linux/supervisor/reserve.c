/* Memory that is held back for a shortage.
 *
 * Part of it is a mapping, which makes way for anything. But the kernel may not give that out
 * again: the limit may have been lowered below what we hold, or another process may take it. So
 * part is in the heap, where malloc finds it without asking. */
#include "private.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { CHUNK_BYTES = 64 << 10 }; /* too small for malloc to give it a mapping of its own */

static void *map_bytes(size_t bytes)
{
    void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return mapping == MAP_FAILED ? NULL : mapping;
}

bool can_map_memory(size_t bytes)
{
    void *mapping = map_bytes(bytes);

    return mapping && munmap(mapping, bytes) == 0;
}

void reserve_hold(struct reserve *reserve, size_t mapped_bytes)
{
    reserve->mapped_bytes = mapped_bytes;
    reserve->mapping = map_bytes(mapped_bytes);
    if (!reserve->mapping)
        memory_run_out();
    for (size_t i = 0; i < RESERVE_CHUNKS; i++)
        reserve->chunks[i] = must_resize(NULL, CHUNK_BYTES, 1);
}

void reserve_unmap(struct reserve *reserve)
{
    if (reserve->mapping && munmap(reserve->mapping, reserve->mapped_bytes) == 0)
        reserve->mapping = NULL;
}

void reserve_free(struct reserve *reserve)
{
    reserve_unmap(reserve);
    for (size_t i = 0; i < RESERVE_CHUNKS; i++) {
        free(reserve->chunks[i]);
        reserve->chunks[i] = NULL;
    }
}

bool reserve_draw_on(struct reserve *reserve)
{
    if (!reserve->chunks[0])
        return false;
    /* Or free might hand the chunks to the kernel. Only an allocator other than glibc's refuses. */
    (void)mallopt(M_TRIM_THRESHOLD, -1);
    reserve_free(reserve);
    return true;
}
