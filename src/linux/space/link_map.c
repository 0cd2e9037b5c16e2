/* Following the loader's list of libraries, so that a dlopen or dlclose costs the same however many
 * there are.
 *
 * The kernel fills the address space from the top down and lists it from the bottom up, so the
 * newest libraries come first, and the list says where reading can stop. */
#include "link_map.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>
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

/* By the kernel's count. 0 if that is not known. */
static uint64_t code_bytes(const struct space *space)
{
    return proc_status_value(space->memory.pid, "VmLib") * 1024;
}

void space_follow_loader(struct space *space, uint64_t r_debug, int state)
{
    struct loader_view *loader = &space->loader;
    bool has_added = state == RT_CONSISTENT && loader->state == RT_ADD;
    bool has_many = space->modules.count >= MANY_MODULES;

    loader->state = state;
    if (state != RT_CONSISTENT)
        loader->code_before = state == RT_DELETE && has_many ? code_bytes(space) : 0;
    if (has_added && has_many)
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

/* 0 unless the module's code has been unmapped. */
static uint64_t bytes_unmapped(const struct space *space, const struct module *module)
{
    uint64_t bytes = 0;

    array_each (code, &image_facts(module->image)->code) {
        struct address_range range = module_range(module, *code);
        struct error why;
        if (space_read(space, range.start, &(uint8_t){0}, 1, &why) || why.number != EIO)
            return 0;
        bytes += roundup(range.end, MEMORY_PAGE) - range.start / MEMORY_PAGE * MEMORY_PAGE;
    }
    return bytes;
}

/* It looks from both ends, as programs mostly unload in the order that they loaded, or the reverse.
 * The search is over once all the code that has gone is accounted for. */
bool link_map_take_removed(struct space *space, module_indexes *removed)
{
    uint64_t before = space->loader.code_before, now = before ? code_bytes(space) : 0, found = 0;
    size_t count = space->modules.count;

    space->loader.code_before = 0;
    if (!now || now >= before || space->loader.state != RT_CONSISTENT)
        return false;
    for (size_t i = 0; i < count && found < before - now; i++) {
        uint64_t index = i % 2 ? i / 2 : count - 1 - i / 2;
        uint64_t bytes = bytes_unmapped(space, &space->modules.items[index]);
        if (bytes)
            array_push(removed, index);
        found += bytes;
    }
    array_sort(removed, compare_addresses);
    return found == before - now;
}
