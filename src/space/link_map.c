/* Following the loader's list of libraries, so that a dlopen costs the same however many there are.
 *
 * The kernel fills the address space from the top down and lists it from the bottom up, so the
 * newest libraries come first, and the list says where reading can stop. */
#include "link_map.h"

#include <link.h>
#include <sys/param.h>

/* Code can also be mapped without the loader, so the whole map is read each time while there are
 * few modules, and then whenever they have grown by this fraction. */
enum { RESCAN_FRACTION = 16, MANY_MODULES = 64, MOST_LINKS = 1 << 16 };

/* Returns the highest dynamic section among the entries that it passes, or 0. */
static uint64_t walk_to_end(struct space *space, uint64_t r_debug)
{
    uint64_t from = space->loader.last_link, next = 0, highest = 0;
    struct link_map link;
    struct error ignored; /* then the whole map is read */

    if (!space_read(space,
                    from ? from + offsetof(struct link_map, l_next)
                         : r_debug + offsetof(struct r_debug, r_map),
                    &next, sizeof next, &ignored))
        return space->loader.last_link = 0;
    for (unsigned count = 0; next; next = (uintptr_t)link.l_next) {
        if (count++ == MOST_LINKS || !space_read(space, next, &link, sizeof link, &ignored))
            return space->loader.last_link = 0;
        space->loader.last_link = next;
        highest = MAX(highest, link.l_ld ? (uintptr_t)link.l_ld : UINT64_MAX);
    }
    return from ? highest : 0;
}

void space_follow_loader(struct space *space, uint64_t r_debug, int state)
{
    struct loader_view *loader = &space->loader;
    bool has_added = state == RT_CONSISTENT && loader->is_adding;

    loader->is_adding = state == RT_ADD;
    if (has_added && space->modules.count >= MANY_MODULES)
        loader->highest_added = walk_to_end(space, r_debug);
    else if (state != RT_ADD)
        loader->last_link = 0; /* it may have been freed */
}

uint64_t link_map_take_limit(struct space *space)
{
    struct loader_view *loader = &space->loader;
    uint64_t limit = loader->highest_added;

    loader->highest_added = 0;
    if (limit && loader->partial_scans++ < space->modules.count / RESCAN_FRACTION)
        return limit;
    loader->partial_scans = 0;
    return UINT64_MAX;
}
