/* A hash table with linear probing. An entry with no value is free. */
#include "base/base.h"

#include <stdlib.h>

enum { LARGE = 1 << 16 };

/* Large ones have another order at each size. Otherwise, filling one in the order of a larger one
 * would pile its entries up in one part. */
static size_t home_of(const struct map *map, uint64_t key)
{
    const uint64_t golden = 0x9e3779b97f4a7c15U;
    uint64_t hash = key * golden;

    if (map->capacity >= LARGE)
        hash = (hash ^ hash >> 32) * (golden + 2 * map->capacity * golden);
    return (size_t)(hash >> 32) & (map->capacity - 1);
}

static struct map_entry *find(const struct map *map, uint64_t key)
{
    size_t at = home_of(map, key);

    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

static void grow(struct map *map)
{
    struct map bigger = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16};

    bigger.entries = must_alloc(bigger.capacity, sizeof *bigger.entries);
    map_each (entry, map)
        *find(&bigger, entry->key) = *entry;
    free(map->entries);
    *map = bigger;
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->count ? find(map, key)->value : NULL;
}

/* A small one is kept sparse for speed, and a large one dense for room. */
static bool is_full(const struct map *map)
{
    return map->count >= (map->capacity < LARGE ? map->capacity / 2 : map->capacity / 5 * 4);
}

void map_put(struct map *map, uint64_t key, void *value)
{
    if (is_full(map))
        grow(map);

    struct map_entry *entry = find(map, key);
    map->count += !entry->value;
    *entry = (struct map_entry){key, value};
}

void *map_remove(struct map *map, uint64_t key)
{
    void *value = map_get(map, key);
    if (!value)
        return NULL;

    /* Pull later entries back over the hole, or a search would stop short of them. */
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(find(map, key) - map->entries);
    for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
        if (((at - home_of(map, map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].value = NULL;
    map->count--;
    return value;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

struct map_entry *map_next(const struct map *map, struct map_entry *after)
{
    for (size_t at = after ? (size_t)(after - map->entries) + 1 : 0; at < map->capacity; at++)
        if (map->entries[at].value)
            return &map->entries[at];
    return NULL;
}

uint32_t map_index_for(struct map *map, uint64_t key, size_t next)
{
    uint32_t index = map_get_index(map, key);

    if (index != NO_INDEX)
        return index;
    map_put_index(map, key, next);
    return (uint32_t)next;
}
