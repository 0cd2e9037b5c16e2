/* Memory that is held back for a shortage.
 *
 * Part of it is a mapping, which makes way for anything. But the kernel may not give that out
 * again: the limit may have been lowered below what we hold, or another process may take it. So
 * part is in the heap, where malloc finds it without asking. */
#include "private.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { BLOCK_BYTES = 64 << 10 }; /* too small for malloc to give it a mapping of its own */

static void *map_bytes(size_t bytes)
{
    void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return mapping == MAP_FAILED ? NULL : mapping;
}

bool room_can_be_mapped(size_t bytes)
{
    void *mapping = map_bytes(bytes);

    return mapping && munmap(mapping, bytes) == 0;
}

void room_hold(struct room *room, size_t mapped_bytes)
{
    room->mapped_bytes = mapped_bytes;
    room->mapping = map_bytes(mapped_bytes);
    if (!room->mapping)
        memory_run_out();
    for (size_t i = 0; i < ROOM_BLOCKS; i++)
        room->blocks[i] = must_resize(NULL, BLOCK_BYTES, 1);
}

void room_unmap(struct room *room)
{
    if (room->mapping && munmap(room->mapping, room->mapped_bytes) == 0)
        room->mapping = NULL;
}

void room_free(struct room *room)
{
    room_unmap(room);
    for (size_t i = 0; i < ROOM_BLOCKS; i++) {
        free(room->blocks[i]);
        room->blocks[i] = NULL;
    }
}

bool room_draw_on(struct room *room)
{
    if (!room->blocks[0])
        return false;
    /* Or free might hand the blocks to the kernel. Only an allocator other than glibc's refuses. */
    (void)mallopt(M_TRIM_THRESHOLD, -1);
    room_free(room);
    return true;
}
