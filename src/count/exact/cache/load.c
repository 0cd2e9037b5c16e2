#include "load.h"

#include "count/exact/remap.h"
#include "lookup_table.h"

#include <stdlib.h>
#include <string.h>

struct loading {
    struct exact_program *state;
    struct loaded_cache *loaded;
    struct extent extent; /* the new one */
    uint8_t *code;        /* its bytes */
    struct lookup_edit table;
};

/* The room near a program that is linked low is for its heap. Its data can be reached from
 * anywhere. */
const struct module *load_neighbour(const struct space *space, const struct module *module)
{
    module = module ? module : space->modules.items;
    if (module->bias == 0 && module->range.start <= INT32_MAX)
        array_each (other, &space->modules)
            if (other->is_vdso)
                return other;
    return module;
}

uint64_t load_address(const struct loaded_cache *loaded, uint64_t offset)
{
    const struct extent *extent = loaded->extents.items;

    extent += count_up_to(&extent->offset, loaded->extents.count, sizeof *extent, offset) - 1;
    return extent->address + offset - extent->offset;
}

const struct extent *load_extent_at(const struct exact_program *state, uint64_t address)
{
    size_t before = array_count_up_to(&state->extents, address);
    const struct extent *extent = before ? &state->extents.items[before - 1] : NULL;

    return extent && address - extent->address < extent->size ? extent : NULL;
}

const struct pc_map_entry *load_pc_entry(void *state, uint64_t pc)
{
    const struct extent *extent = load_extent_at(state, pc);
    const struct pc_map_entry *found =
        extent ? cache_pc_entry(extent->cache, pc - extent->address + extent->offset) : NULL;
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

static uint64_t address_of(const struct loading *loading, uint64_t offset)
{
    return offset < loading->extent.offset
               ? load_address(loading->loaded, offset)
               : loading->extent.address + offset - loading->extent.offset;
}

/* For a relocation in the new extent. */
static bool apply(struct loading *loading, const struct code_relocation *relocation)
{
    uint8_t *code = loading->code + (relocation->at - loading->extent.offset);
    uint64_t at = address_of(loading, relocation->at),
             target = loading->extent.bias + relocation->target;

    switch (relocation->kind) {
    case RELOCATE_DISTANCE:
        return arch_fill_field(code, at, target);
    case RELOCATE_ADDRESS:
        memcpy(code, &target, sizeof target);
        break;
    case RELOCATE_LOOKUP:
        arch_fill_lookup(code, loading->state->table);
        break;
    case RELOCATE_LOOKUP_ENTRY:
        /* One that has a probe is entered through that. */
        if (!map_get(&loading->state->returns, target))
            arch_fill_lookup_entry(code, at, target, lookup_exchange(&loading->table, target, at));
        break;
    case RELOCATE_LINK:
        arch_fill_field(code, at, address_of(loading, relocation->target));
        break;
    }
    return true;
}

static bool write_extent(struct loading *loading, const struct module *module, struct error *err)
{
    struct thread *via = loading->table.via;
    struct space *space = program_of(via)->space;
    struct extent *extent = &loading->extent;
    extent_list *all = &loading->state->extents, *own = &loading->loaded->extents;
    const struct code_buffer *code = &extent->cache->code;
    struct code_buffer copy = {0};
    bool ok = true;

    if (!space_room_for_stub(space, &via->tracee, load_neighbour(space, module),
                             extent->size + ARCH_CACHE_LINE, &copy.address, err))
        return false;

    size_t padding = (extent->offset - copy.address) % ARCH_CACHE_LINE;
    extent->address = copy.address + padding;
    memset(code_extend(&copy, padding), 0, padding);
    loading->code = code_extend(&copy, extent->size);
    memcpy(loading->code, code->bytes.items + extent->offset, extent->size);
    for (size_t i = loading->loaded->relocation_count; ok && i < code->relocations.count; i++)
        ok = code->relocations.items[i].at < extent->offset ||
             apply(loading, &code->relocations.items[i]) ||
             error_set(err, "the code of %s refers to an address out of reach",
                       image_facts(module->image)->path);
    ok = ok && space_add_stub(space, &via->tracee, &copy, err);
    code_buffer_free(&copy);
    if (!ok)
        return false;
    insert_extent(all, array_count_up_to(all, extent->address), *extent);
    insert_extent(own, own->count, *extent);
    loading->loaded->size += extent->size;
    return true;
}

bool load_link(struct thread *via, uint64_t field, uint64_t target, struct error *err)
{
    uint8_t bytes[ARCH_FIELD_BYTES];

    return !arch_fill_field(bytes, field, target) ||
           space_write(program_of(via)->space, &via->tracee, field, bytes, sizeof bytes, err);
}

/* The new relocations of code that the program had already are all links. */
static bool link_older_code(const struct loading *loading, struct error *err)
{
    struct loaded_cache *loaded = loading->loaded;
    const struct code_buffer *code = &loaded->cache->code;

    for (; loaded->relocation_count < code->relocations.count; loaded->relocation_count++) {
        const struct code_relocation *link = &code->relocations.items[loaded->relocation_count];
        if (link->at < loading->extent.offset &&
            !load_link(loading->table.via, address_of(loading, link->at),
                       address_of(loading, link->target), err))
            return false;
    }
    return true;
}

bool load_cache(struct thread *via, const struct module *module, struct error *err)
{
    struct program *program = program_of(via);
    struct loaded_cache *loaded = loaded_cache_of(program, module);
    struct loading loading = {
        .state = exact_program_of(program),
        .loaded = loaded,
        .extent = {.offset = loaded->size,
                   .size = loaded->cache->code.bytes.count - loaded->size,
                   .cache = loaded->cache,
                   .bias = module->bias},
        .table.via = via,
    };

    program->space->modules.items[module - program->space->modules.items].is_translated = true;
    return lookup_commit(&loading.table,
                         (!loading.extent.size || write_extent(&loading, module, err)) &&
                             link_older_code(&loading, err),
                         err);
}

bool load_catch_up(struct thread *via, const struct module *module, struct error *err)
{
    const struct loaded_cache *loaded = loaded_cache_of(program_of(via), module);

    if (loaded->size < loaded->cache->code.bytes.count)
        array_each (code, &image_facts(module->image)->code)
            if (!remap_check_rest(program_of(via), module, module_range(module, *code), err))
                return false;
    return load_cache(via, module, err);
}
