/* Copying a cache into a program. It gets all that it lacks at once, so it does not stop for code
 * that an earlier process has needed. */
#include "count/exact/state.h"

#include <stdlib.h>
#include <string.h>

struct loading {
    struct exact_program *state;
    struct placement *placement;
    struct extent extent; /* the new one */
    uint8_t *code;        /* its bytes */
    struct table_edit table;
};

/* The room near a program that is linked low is for its heap. Its data can be reached from
 * anywhere.
 */
const struct module *load_neighbour(const struct space *space, const struct module *module)
{
    if (module->bias == 0 && module->range.start <= INT32_MAX)
        array_each (other, &space->modules)
            if (other->is_vdso)
                return other;
    return module;
}

static int compare_offset(const void *offset, const void *extent)
{
    const struct extent *known = extent;
    uint64_t wanted = *(const uint64_t *)offset;

    return wanted < known->offset ? -1 : wanted >= known->offset + known->size;
}

static int compare_address(const void *address, const void *extent)
{
    const struct extent *known = extent;
    uint64_t wanted = *(const uint64_t *)address;

    return wanted < known->address ? -1 : wanted >= known->address + known->size;
}

uint64_t load_address(const struct placement *placement, uint64_t offset)
{
    const struct extent *extent = bsearch(&offset, placement->extents.items,
                                          placement->extents.count, sizeof *extent, compare_offset);

    return extent->address + offset - extent->offset;
}

const struct extent *load_extent_at(const struct exact_program *state, uint64_t address)
{
    if (!state->extents.count)
        return NULL;
    return bsearch(&address, state->extents.items, state->extents.count, sizeof(struct extent),
                   compare_address);
}

const struct pc_map_entry *load_pc_entry(void *state, uint64_t pc)
{
    const struct extent *extent = load_extent_at(state, pc);
    const struct pc_map_entry *found =
        extent ? cache_pc_entry(extent->cache, extent_offset(extent, pc)) : NULL;
    struct pc_map_entry *pc_entry = &((struct exact_program *)state)->pc_entry;

    if (!found)
        return NULL;
    *pc_entry = *found;
    pc_entry->at = pc;
    pc_entry->source += extent->bias;
    pc_entry->origin += extent->bias;
    return pc_entry;
}

static void insert_extent(extent_list *list, size_t index, struct extent extent)
{
    struct extent *before = index ? &list->items[index - 1] : NULL;

    if (before && before->cache == extent.cache && before->bias == extent.bias &&
        before->address + before->size == extent.address &&
        before->offset + before->size == extent.offset) {
        before->size += extent.size;
        return;
    }
    array_push(list, extent);
    memmove(list->items + index + 1, list->items + index,
            (list->count - 1 - index) * sizeof extent);
    list->items[index] = extent;
}

static void add_extent(const struct loading *loading)
{
    extent_list *all = &loading->state->extents, *own = &loading->placement->extents;
    size_t index = all->count;

    while (index && all->items[index - 1].address > loading->extent.address)
        index--;
    insert_extent(all, index, loading->extent);
    insert_extent(own, own->count, loading->extent);
    loading->placement->size += loading->extent.size;
}

static uint64_t address_of(const struct loading *loading, uint64_t offset)
{
    return offset < loading->extent.offset
               ? load_address(loading->placement, offset)
               : loading->extent.address + offset - loading->extent.offset;
}

static bool store_if_near(uint8_t *field, uint64_t distance)
{
    bool is_near = (int64_t)distance == (int32_t)distance;

    if (is_near)
        memcpy(field, &distance, sizeof(int32_t));
    return is_near;
}

static uint64_t distance_of_link(const struct loading *loading, const struct fixup *link)
{
    return address_of(loading, link->target) - address_of(loading, link->at) - sizeof(int32_t);
}

/* For a fixup in the new extent. */
static bool apply(struct loading *loading, const struct fixup *fixup)
{
    uint8_t *code = loading->code + (fixup->at - loading->extent.offset);
    uint64_t at = address_of(loading, fixup->at), target = loading->extent.bias + fixup->target;

    switch (fixup->kind) {
    case FIXUP_DISTANCE:
        return store_if_near(code, target - at);
    case FIXUP_ADDRESS:
        memcpy(code, &target, sizeof target);
        break;
    case FIXUP_DISPATCH:
        emit_fill_dispatch(code, loading->state->table);
        break;
    case FIXUP_ENTRY:
        /* One that has a probe is entered through that. */
        if (!map_get(&loading->state->returns, target))
            emit_fill_entry(code, at, target, table_exchange(&loading->table, target, at));
        break;
    case FIXUP_LINK:
        store_if_near(code, distance_of_link(loading, fixup));
        break;
    }
    return true;
}

static bool write_extent(struct loading *loading, const struct module *module, struct error *err)
{
    struct thread *via = loading->table.via;
    struct space *space = program_of(via)->space;
    struct extent *extent = &loading->extent;
    const struct cache *cache = extent->cache;
    struct code_buffer copy = {0};
    bool ok = true;

    if (!space_room_for_stub(space, &via->tracee, load_neighbour(space, module),
                             extent->size + CACHE_LINE, &copy.address, err))
        return false;

    size_t padding = (extent->offset - copy.address) % CACHE_LINE;
    extent->address = copy.address + padding;
    copy.bytes.items = must_alloc(copy.bytes.count = padding + extent->size, 1);
    loading->code = copy.bytes.items + padding;
    memcpy(loading->code, cache->code.items + extent->offset, extent->size);
    for (size_t i = loading->placement->fixup_count; ok && i < cache->fixups.count; i++)
        ok = cache->fixups.items[i].at < extent->offset ||
             apply(loading, &cache->fixups.items[i]) ||
             error_set(err, "the code of %s refers to an address out of reach",
                       image_facts(module->image)->path);
    ok = ok && space_add_stub(space, &via->tracee, &copy, err);
    code_buffer_free(&copy);
    if (ok)
        add_extent(loading);
    return ok;
}

/* The fixups of code that the program had already are all links. */
static bool link_older_code(const struct loading *loading, struct error *err)
{
    struct thread *via = loading->table.via;
    struct placement *placement = loading->placement;

    for (; placement->fixup_count < placement->cache->fixups.count; placement->fixup_count++) {
        const struct fixup *link = &placement->cache->fixups.items[placement->fixup_count];
        uint8_t field[sizeof(int32_t)];
        if (link->at < loading->extent.offset &&
            store_if_near(field, distance_of_link(loading, link)) &&
            !space_write(program_of(via)->space, &via->tracee, address_of(loading, link->at), field,
                         sizeof field, err))
            return false;
    }
    return true;
}

bool load_cache(struct thread *via, const struct module *module, struct error *err)
{
    struct program *program = program_of(via);
    struct placement *placement = placement_of(program, module);
    struct loading loading = {
        .state = exact_program_of(program),
        .placement = placement,
        .extent = {.offset = placement->size,
                   .size = placement->cache->code.count - placement->size,
                   .cache = placement->cache,
                   .bias = module->bias},
        .table.via = via,
    };

    program->space->modules.items[module - program->space->modules.items].is_translated = true;
    return table_commit(&loading.table,
                        (!loading.extent.size || write_extent(&loading, module, err)) &&
                            link_older_code(&loading, err),
                        err);
}

static bool has_rewritten(const struct program *program, const struct module *module)
{
    const address_ranges *remapped = &exact_program_of(program)->remapped;

    array_each (code, &image_facts(module->image)->code) {
        struct address_range range = module_range(module, *code);
        for (uint64_t at = range.start; at < range.end;) {
            struct address_range part = remap_avoid(exact_program_of(program), range, at);
            if (space_code_differs(program->space, module, part))
                return true;
            at = part.end;
            array_each (gap, remapped)
                if (range_holds(*gap, at))
                    at = gap->end;
        }
    }
    return false;
}

bool load_catch_up(struct thread *via, const struct module *module, struct error *err)
{
    const struct placement *placement = placement_of(program_of(via), module);

    if (placement->size < placement->cache->code.count && has_rewritten(program_of(via), module))
        return error_set(err, "the program has rewritten the code of %s",
                         image_facts(module->image)->path);
    return load_cache(via, module, err);
}

void load_catch_up_all(struct thread *via)
{
    struct error ignored; /* it comes again if the code is needed */

    array_each (module, &program_of(via)->space->modules)
        if (!module->is_writable && placement_of(program_of(via), module)->cache->code.count)
            load_catch_up(via, module, &ignored);
}
