/* Maps whose values are indexes. */
#ifndef FNSTAT_SAMPLE_INDEX_MAP_H
#define FNSTAT_SAMPLE_INDEX_MAP_H

#include "profile.h"

static inline void index_put(struct map *map, uint64_t key, size_t index)
{
    map_put(map, key, (void *)(index + 1)); /* NOLINT(performance-no-int-to-ptr): never followed */
}

/* PROFILE_NONE if there is none. */
static inline uint32_t index_get(const struct map *map, uint64_t key)
{
    return (uint32_t)((uintptr_t)map_get(map, key) - 1);
}

#endif
