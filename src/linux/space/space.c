/* A space's life: from an exec or an attach, through forks, to its end. */
#include "linux/space/inferior_calls.h"
#include "linux/space/journal.h"
#include "linux/space/patches.h"
#include "linux/space/undumpable.h"
#include "memory.h"
#include "pc_map.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

struct space *space_open(pid_t tid, struct image_cache *image_cache, struct error *err)
{
    uint64_t exec_id = journal_exec_id(tid); /* first, while its descriptor can be had */
    struct space opened = {.image_cache = image_cache};

    if (!process_memory_open(&opened.memory, tid, err))
        return NULL;

    struct space *space = must_copy(&opened, 1, sizeof opened);
    patches_open(space, exec_id);
    return space;
}

/* The child has its parent's probes, which must come out again even if we have no descriptor. */
struct space *space_fork(const struct space *parent, pid_t child, struct error *err)
{
    struct space opened = {.memory = {.pid = child, .fd = SPACE_NOT_YET_OPEN}};

    if (!space_is_denied(parent->memory.pid) && !process_memory_open(&opened.memory, child, err)) {
        if (err->number == ESRCH || err->number == ENOENT)
            return NULL;
        if (!errno_is_shortage(err->number))
            opened.memory.fd = SPACE_NOT_YET_OPEN;
    }

    struct space *space = must_copy(&opened, 1, sizeof opened);
    space->image_cache = parent->image_cache;
    space->placement = parent->placement;
    space->recovery = parent->recovery;
    array_each (module, &parent->modules)
        array_push(&space->modules, *module);
    patches_fork(space, parent);
    array_each (segment, &parent->code)
        array_push(&space->code, *segment);
    array_each (area, &parent->areas) {
        pc_map_share(area->pc_map);
        array_push(&space->areas, *area);
    }
    return space;
}

void space_close(struct space *space)
{
    if (!space)
        return;
    space_remove_recovery(space);
    patches_close(space);
    array_each (area, &space->areas)
        pc_map_release(area->pc_map);
    array_free(&space->areas);
    array_free(&space->modules);
    array_free(&space->code);
    if (space->memory.fd >= 0)
        close(space->memory.fd);
    free(space);
}
