#include "code_cache.h"

#include "binary/image.h"

#include <stdlib.h>

struct code_cache *cache_open(struct map *caches, uint64_t version)
{
    struct code_cache *cache = map_get(caches, version);

    if (!cache) {
        cache = must_copy(&(struct code_cache){.version = version}, 1, sizeof *cache);
        map_put(caches, version, cache);
    }
    return cache;
}

void cache_free_all(struct map *caches)
{
    map_each (entry, caches) {
        struct code_cache *cache = entry->value;
        code_buffer_free(&cache->code);
        array_free(&cache->exits);
        array_free(&cache->blocks);
        map_free(&cache->block_numbers);
        map_free(&cache->entries);
        map_free(&cache->linked);
        free(cache);
    }
    map_free(caches);
}

const struct translated_block *cache_block(const struct code_cache *cache, uint64_t origin)
{
    uint32_t number = map_get_index(&cache->block_numbers, origin);

    return number == NO_INDEX ? NULL : &cache->blocks.items[number];
}

/* Exit stubs and PC map entries both begin with their offset. */
static const void *search(uint64_t offset, const void *items, size_t count, size_t size)
{
    return count ? bsearch(&offset, items, count, size, compare_addresses) : NULL;
}

const struct exit_stub *cache_exit(const struct code_cache *cache, uint64_t offset)
{
    return search(offset, cache->exits.items, cache->exits.count, sizeof(struct exit_stub));
}

const struct pc_map_entry *cache_pc_entry(const struct code_cache *cache, uint64_t offset)
{
    return search(offset, cache->code.pc_map.items, cache->code.pc_map.count,
                  sizeof(struct pc_map_entry));
}

void cache_link(struct code_cache *cache, const struct exit_stub *stub)
{
    const struct translated_block *target = cache_block(cache, stub->origin);

    if (!target || map_get(&cache->linked, stub->field))
        return;
    map_put(&cache->linked, stub->field, cache);
    array_push(&cache->code.relocations, {stub->field, target->start, RELOCATE_LINK});
}

void cache_add_code(struct code_cache *cache, const struct code_buffer *copy, uint64_t bias)
{
    struct code_buffer *code = &cache->code;
    uint64_t shift = copy->address - code_here(code);

    code_emit(code, copy->bytes.items, copy->bytes.count);
    array_each (each, &copy->relocations) {
        if (each->kind == RELOCATE_LOOKUP_ENTRY)
            map_put_index(&cache->entries, each->target - bias, code->relocations.count);
        array_push(&code->relocations, {each->at - shift, each->target - bias, each->kind});
    }
    array_each (each, &copy->pc_map) {
        struct pc_map_entry pc_entry = *each;
        pc_entry.at -= shift;
        pc_entry.source -= bias;
        pc_entry.origin -= bias;
        array_push(&code->pc_map, pc_entry);
    }
}

void cache_roll_back(struct code_cache *cache)
{
    uint64_t end = code_here(&cache->code);

    while (cache->blocks.count && cache->blocks.items[cache->blocks.count - 1].start >= end)
        map_remove(&cache->block_numbers, cache->blocks.items[--cache->blocks.count].origin);
    while (cache->exits.count && cache->exits.items[cache->exits.count - 1].at >= end)
        cache->exits.count--;
}
