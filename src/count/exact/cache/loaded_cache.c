#include "loaded_cache.h"

#include "lookup_table.h"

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

static uint64_t version_of(const struct program *program, const struct loaded_cache *loaded)
{
    uint64_t version = mix(mix(loaded->sites_hash, loaded->bias == 0), (uintptr_t)loaded->image);

    array_each (ifunc, &program->loading.ifuncs)
        if (range_holds(loaded->range, ifunc->resolver))
            version = mix(version, ifunc->resolver - loaded->bias);
    array_each (range, &exact_program_of(program)->remapped)
        if (range_holds(loaded->range, range->start))
            version = mix(mix(version, range->start - loaded->bias), range->end - range->start);
    return version;
}

static struct loaded_cache *find_or_add(struct exact_program *state, const struct module *module)
{
    struct loaded_cache *loaded = map_get(&state->loaded_caches, module->range.start);

    if (!loaded) {
        loaded = must_alloc(1, sizeof *loaded);
        *loaded = (struct loaded_cache){module->image, module->range, .bias = module->bias};
        map_put(&state->loaded_caches, module->range.start, loaded);
    }
    return loaded;
}

struct loaded_cache *loaded_cache_of(struct program *program, const struct module *module)
{
    struct loaded_cache *loaded = find_or_add(exact_program_of(program), module);

    if (!loaded->cache)
        loaded->cache =
            cache_open(&exact_run_of(program->run)->caches, version_of(program, loaded));
    return loaded;
}

bool loaded_has_block(struct program *program, uint64_t address)
{
    const struct module *module = space_module_at(program->space, address);
    const struct loaded_cache *loaded = module ? loaded_cache_of(program, module) : NULL;
    const struct translated_block *block =
        loaded ? cache_block(loaded->cache, address - module->bias) : NULL;

    return block && block->start < loaded->size;
}

bool loaded_has_entry(struct program *program, uint64_t address)
{
    const struct module *module = space_module_at(program->space, address);
    const struct loaded_cache *loaded = module ? loaded_cache_of(program, module) : NULL;

    return loaded && map_get_index(&loaded->cache->entries, address - module->bias) <
                         loaded->relocation_count;
}

static void drop_cache(struct loaded_cache *loaded)
{
    loaded->cache = NULL;
    loaded->size = loaded->relocation_count = 0;
    array_free(&loaded->extents);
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
static void retire(struct lookup_edit *edit, struct loaded_cache *loaded)
{
    struct exact_program *state = exact_program_of(program_of(edit->via));

    for (size_t i = 0; i < loaded->relocation_count; i++)
        if (loaded->cache->code.relocations.items[i].kind == RELOCATE_LOOKUP_ENTRY)
            lookup_exchange(edit, loaded->bias + loaded->cache->code.relocations.items[i].target,
                            state->chain_end);
    map_each (entry, &state->stub_entries)
        if (range_holds(loaded->range, entry->key))
            lookup_exchange(edit, entry->key, state->chain_end);
    remove_range(&state->stub_entries, loaded->range);
    drop_cache(loaded);
}

static bool is_unloaded(const struct space *space, const struct loaded_cache *loaded)
{
    const address_ranges *code = &image_facts(loaded->image)->code;
    const struct module *module = space_module_at(space, loaded->bias + code->items[0].start);

    return !module || module->is_new;
}

static void forget_unloaded(struct lookup_edit *edit)
{
    struct program *program = program_of(edit->via);
    struct exact_program *state = exact_program_of(program);
    address_list gone = {0};

    map_each (entry, &state->loaded_caches)
        if (is_unloaded(program->space, entry->value))
            array_push(&gone, entry->key);
    array_each (start, &gone) {
        struct loaded_cache *loaded = map_remove(&state->loaded_caches, *start);
        retire(edit, loaded);
        remove_range(&state->returns, loaded->range);
        free(loaded);
    }
    array_free(&gone);
}

static void note_site(struct program *program, const struct site *site)
{
    const struct module *module = space_module_at(program->space, site->address);
    struct loaded_cache *loaded = find_or_add(exact_program_of(program), module);

    loaded->sites_hash += hash_site(site, module->bias);
    /* Another thread may be in the old code, and go on calling it. */
    if (site->probes.count && program->threads.count > 1 && loaded->size &&
        cache_block(loaded->cache, site->address - module->bias))
        run_lose_counts(program->run,
                        "an ifunc picked code that had already run under another name");
}

bool loaded_caches_update(struct thread *via, const site_list *sites, struct error *err)
{
    struct program *program = program_of(via);
    struct lookup_edit edit = {.via = via};

    forget_unloaded(&edit);
    array_each (site, sites)
        note_site(program, *site);
    map_each (entry, &exact_program_of(program)->loaded_caches) {
        struct loaded_cache *loaded = entry->value;
        if (loaded->cache && loaded->cache->version != version_of(program, loaded))
            retire(&edit, loaded);
    }
    return lookup_commit(&edit, true, err);
}

static extent_list copy_extents(const extent_list *list)
{
    return (extent_list){must_copy(list->items, list->count, sizeof list->items[0]), list->count,
                         list->count};
}

struct exact_program *exact_program_fork(const struct exact_program *from)
{
    struct exact_program *to = must_alloc(1, sizeof *to);

    *to = (struct exact_program){from->table, from->chain_end, from->miss,
                                 .extents = copy_extents(&from->extents)};
    array_each (range, &from->remapped)
        array_push(&to->remapped, *range);
    map_each (entry, &from->loaded_caches) {
        struct loaded_cache *loaded = must_copy(entry->value, 1, sizeof *loaded);
        loaded->extents = copy_extents(&loaded->extents);
        map_put(&to->loaded_caches, entry->key, loaded);
    }
    map_each (entry, &from->returns)
        map_put(&to->returns, entry->key, to);
    map_each (entry, &from->stub_entries)
        map_put(&to->stub_entries, entry->key, to);
    return to;
}

void loaded_caches_empty(struct exact_program *state)
{
    map_each (entry, &state->loaded_caches)
        drop_cache(entry->value);
    array_free(&state->extents);
    map_free(&state->returns);
    map_free(&state->stub_entries);
}

void exact_program_free(struct exact_program *state)
{
    loaded_caches_empty(state);
    map_each (entry, &state->loaded_caches)
        free(entry->value);
    map_free(&state->loaded_caches);
    array_free(&state->remapped);
    free(state);
}
