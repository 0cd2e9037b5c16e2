/* Code caches, which keep translations in a form that any process can load at any address. */
#include "count/exact/translate/translator.h"

#include <stdlib.h>
#include <string.h>

struct cache *cache_open(struct exact_run *run, const struct image *image, uint64_t version)
{
    struct cache *newest = map_get(&run->caches, (uintptr_t)image), *cache = newest;

    while (cache && cache->version != version)
        cache = cache->older;
    if (!cache) {
        cache = must_copy(&(struct cache){.version = version, .older = newest}, 1, sizeof *cache);
        map_put(&run->caches, (uintptr_t)image, cache);
    }
    return cache;
}

void cache_free_all(struct exact_run *run)
{
    map_each (entry, &run->caches) {
        for (struct cache *cache = entry->value, *older = NULL; cache; cache = older) {
            older = cache->older;
            array_free(&cache->code);
            array_free(&cache->fixups);
            array_free(&cache->pc_map);
            array_free(&cache->doors);
            array_free(&cache->blocks);
            map_free(&cache->block_indexes);
            map_free(&cache->entries);
            map_free(&cache->linked);
            free(cache);
        }
    }
    map_free(&run->caches);
}

const struct translation *cache_block(const struct cache *cache, uint64_t origin)
{
    uint32_t index = map_get_index(&cache->block_indexes, origin);

    return index == NO_INDEX ? NULL : &cache->blocks.items[index];
}

/* Trapdoors and PC map entries both begin with their offset. */
static const void *search(uint64_t offset, const void *items, size_t count, size_t size)
{
    return count ? bsearch(&offset, items, count, size, compare_addresses) : NULL;
}

const struct trapdoor *cache_door(const struct cache *cache, uint64_t offset)
{
    return search(offset, cache->doors.items, cache->doors.count, sizeof(struct trapdoor));
}

const struct pc_map_entry *cache_pc_entry(const struct cache *cache, uint64_t offset)
{
    return search(offset, cache->pc_map.items, cache->pc_map.count, sizeof(struct pc_map_entry));
}

void cache_link(struct cache *cache, const struct trapdoor *door)
{
    const struct translation *target = cache_block(cache, door->origin);

    if (!target || map_get(&cache->linked, door->field))
        return;
    map_put(&cache->linked, door->field, cache);
    array_push(&cache->fixups, {door->field, target->start, FIXUP_LINK});
}

static void add_code(struct cache *cache, const struct code_buffer *copy)
{
    size_t size = cache->code.count + copy->bytes.count;

    if (size > cache->code.capacity)
        cache->code.items = must_resize(cache->code.items, cache->code.capacity = 2 * size, 1);
    memcpy(cache->code.items + cache->code.count, copy->bytes.items, copy->bytes.count);
    cache->code.count = size;
}

/* `shift` is the unit's address less its offset. */
static void add_fixups(const struct unit *unit, uint64_t shift)
{
    struct cache *cache = unit->cache;
    uint64_t bias = unit->module->bias;

    array_each (relocation, &unit->copy.relocations) {
        struct fixup fixup = {.at = relocation->field - shift,
                              .kind = relocation->is_relative ? FIXUP_DISTANCE : FIXUP_ADDRESS};
        int32_t distance = 0;
        if (relocation->is_relative)
            memcpy(&distance, cache->code.items + fixup.at, sizeof distance);
        else
            memcpy(&fixup.target, cache->code.items + fixup.at, sizeof fixup.target);
        fixup.target +=
            (relocation->is_relative ? relocation->field + (uint64_t)distance : 0) - bias;
        array_push(&cache->fixups, fixup);
    }
    array_each (fixup, &unit->fixups) {
        if (fixup->kind == FIXUP_ENTRY)
            map_put_index(&cache->entries, fixup->target - bias, cache->fixups.count);
        array_push(&cache->fixups, {fixup->at - shift, fixup->target - bias, fixup->kind});
    }
}

void cache_add_unit(const struct unit *unit)
{
    struct cache *cache = unit->cache;
    uint64_t shift = unit->copy.address - cache->code.count, bias = unit->module->bias;

    add_code(cache, &unit->copy);
    add_fixups(unit, shift);
    array_each (each, &unit->copy.pc_map) {
        struct pc_map_entry pc_entry = *each;
        pc_entry.at -= shift;
        pc_entry.source -= bias;
        pc_entry.origin -= bias;
        array_push(&cache->pc_map, pc_entry);
    }
    array_each (block, &unit->blocks) {
        map_put_index(&cache->block_indexes, block->origin - bias, cache->blocks.count);
        array_push(&cache->blocks,
                   {block->origin - bias, block->start - shift, block->past_probes - shift});
    }
    array_each (each, &unit->doors) {
        struct trapdoor door = {each->at - shift, each->origin - bias, each->field - shift,
                                each->kind};
        array_push(&cache->doors, door);
        if (door.kind == TRAPDOOR_LINK)
            cache_link(cache, &door);
    }
}
