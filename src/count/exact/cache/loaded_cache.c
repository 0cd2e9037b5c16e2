/* Which cache each module of a program uses. A translation has the module's probes and hooks in it,
 * so when those change, the module moves to another cache. Threads that are in the old code leave
 * it at their next return or indirect jump. */
#include "count/exact/state.h"

#include <stdlib.h>

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9U;
    return hash ^ hash >> 32;
}

/* The rest of a site follows from these and the image. */
static uint64_t hash_site(const struct site *site, uint64_t bias)
{
    uint64_t hash = mix(mix(1, site->address - bias), site->hook);

    array_each (probe, &site->probes)
        hash = mix(mix(hash, key_pair(probe->moment, probe->action.op)),
                   key_pair(probe->action.region, probe->action.piece));
    return hash;
}

static uint64_t version_of(const struct program *program, const struct placement *placement)
{
    uint64_t version = mix(placement->sites_hash, placement->bias == 0);

    array_each (ifunc, &program->loading.ifuncs)
        if (range_holds(placement->range, ifunc->resolver))
            version = mix(version, ifunc->resolver - placement->bias);
    array_each (range, &exact_program_of(program)->remapped)
        if (range_holds(placement->range, range->start))
            version = mix(mix(version, range->start - placement->bias), range->end - range->start);
    return version;
}

static struct placement *find_or_add(struct exact_program *state, const struct module *module)
{
    struct placement *placement = map_get(&state->placements, module->range.start);

    if (!placement) {
        placement = must_alloc(1, sizeof *placement);
        *placement = (struct placement){module->image, module->range, .bias = module->bias};
        map_put(&state->placements, module->range.start, placement);
    }
    return placement;
}

struct placement *placement_of(struct program *program, const struct module *module)
{
    struct placement *placement = find_or_add(exact_program_of(program), module);

    if (!placement->cache)
        placement->cache =
            cache_open(exact_run_of(program->run), module->image, version_of(program, placement));
    return placement;
}

bool placement_has_entry(struct program *program, uint64_t address)
{
    const struct module *module = space_module_at(program->space, address);
    const struct placement *placement = module ? placement_of(program, module) : NULL;

    return placement && map_get_index(&placement->cache->entries, address - module->bias) <
                            placement->fixup_count;
}

static void drop_cache(struct placement *placement)
{
    placement->cache = NULL;
    placement->size = placement->fixup_count = 0;
    array_free(&placement->extents);
}

static void remove_range(struct map *map, struct address_range range)
{
    address_list gone = {0};

    map_each (entry, map)
        if (range_holds(range, entry->key))
            array_push(&gone, entry->key);
    array_each (address, &gone)
        map_remove(map, *address);
    array_free(&gone);
}

/* Empties the chains that lead into the module's translations. They fill again by themselves. */
static void retire(struct table_edit *edit, struct placement *placement)
{
    struct exact_program *state = exact_program_of(program_of(edit->via));

    for (size_t i = 0; i < placement->fixup_count; i++)
        if (placement->cache->fixups.items[i].kind == FIXUP_ENTRY)
            table_exchange(edit, placement->bias + placement->cache->fixups.items[i].target,
                           state->chain_end);
    map_each (entry, &state->approached)
        if (range_holds(placement->range, entry->key))
            table_exchange(edit, entry->key, state->chain_end);
    remove_range(&state->approached, placement->range);
    drop_cache(placement);
}

static bool is_unloaded(const struct space *space, const struct placement *placement)
{
    const address_ranges *code = &image_facts(placement->image)->code;
    const struct module *module = space_module_at(space, placement->bias + code->items[0].start);

    return !module || module->is_new;
}

static void forget_unloaded(struct table_edit *edit)
{
    struct program *program = program_of(edit->via);
    struct exact_program *state = exact_program_of(program);
    address_list gone = {0};

    map_each (entry, &state->placements)
        if (is_unloaded(program->space, entry->value))
            array_push(&gone, entry->key);
    array_each (start, &gone) {
        struct placement *placement = map_remove(&state->placements, *start);
        retire(edit, placement);
        remove_range(&state->returns, placement->range);
        free(placement);
    }
    array_free(&gone);
}

static void note_site(struct program *program, const struct site *site)
{
    const struct module *module = space_module_at(program->space, site->address);
    struct placement *placement = find_or_add(exact_program_of(program), module);

    placement->sites_hash += hash_site(site, module->bias);
    /* Another thread may be in the old code, and go on calling it. */
    if (site->probes.count && program->threads.count > 1 && placement->size &&
        cache_block(placement->cache, site->address - module->bias))
        run_lose_counts(program->run,
                        "an ifunc picked code that had already run under another name");
}

bool placements_update(struct thread *via, const site_list *sites, struct error *err)
{
    struct program *program = program_of(via);
    struct table_edit edit = {.via = via};

    forget_unloaded(&edit);
    array_each (site, sites)
        note_site(program, *site);
    map_each (entry, &exact_program_of(program)->placements) {
        struct placement *placement = entry->value;
        if (placement->cache && placement->cache->version != version_of(program, placement))
            retire(&edit, placement);
    }
    return table_commit(&edit, true, err);
}

static extent_list copy_extents(const extent_list *list)
{
    return (extent_list){must_copy(list->items, list->count, sizeof list->items[0]), list->count,
                         list->count};
}

void placements_copy(const struct exact_program *from, struct exact_program *to)
{
    map_each (entry, &from->placements) {
        struct placement *placement = must_copy(entry->value, 1, sizeof *placement);
        placement->extents = copy_extents(&placement->extents);
        map_put(&to->placements, entry->key, placement);
    }
    to->extents = copy_extents(&from->extents);
    map_each (entry, &from->returns)
        map_put(&to->returns, entry->key, to);
    map_each (entry, &from->approached)
        map_put(&to->approached, entry->key, to);
}

void placements_empty(struct exact_program *state)
{
    map_each (entry, &state->placements)
        drop_cache(entry->value);
    array_free(&state->extents);
    map_free(&state->returns);
    map_free(&state->approached);
}

void placements_free(struct exact_program *state)
{
    placements_empty(state);
    map_each (entry, &state->placements)
        free(entry->value);
    map_free(&state->placements);
}
