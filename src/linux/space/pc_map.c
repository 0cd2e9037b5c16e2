/* The entries are kept in short runs. A run that has several owners no longer grows: each starts
 * another.
 *
 * There is an entry for each instruction, and few are ever looked at. So a full run is packed until
 * one of its own is: each entry as a mask of the bytes that differ from the last's, and those. */
#include "pc_map.h"
#include "binary/image.h"

#include <stdlib.h>
#include <string.h>

enum { FULL_RUN = 256, ENTRY_BYTES = sizeof(struct pc_map_entry) };
enum { MASK_BYTES = (ENTRY_BYTES + 7) / 8 };

typedef uint64_t byte_mask;

_Static_assert(offsetof(struct pc_map_entry, at) == 0, "they are searched by their first member");
_Static_assert(ENTRY_BYTES <= 8 * sizeof(byte_mask), "a mask has a bit for each byte");

struct pc_map {
    size_t owners;
    struct pc_map *earlier;
    uint64_t first_at;
    ARRAY(struct pc_map_entry) run; /* empty while it is packed */
    uint8_t *packed;
};

static void pack(struct pc_map *pc_map)
{
    uint8_t packed[FULL_RUN * (MASK_BYTES + ENTRY_BYTES)], last[ENTRY_BYTES] = {0};
    size_t size = 0;

    array_each (entry, &pc_map->run) {
        const uint8_t *bytes = (const uint8_t *)entry;
        uint8_t *mask_at = packed + size;
        byte_mask mask = 0;
        size += MASK_BYTES;
        for (unsigned i = 0; i < ENTRY_BYTES; i++) {
            if (bytes[i] != last[i]) {
                mask |= (byte_mask)1 << i;
                packed[size++] = last[i] = bytes[i];
            }
        }
        memcpy(mask_at, &mask, MASK_BYTES);
    }
    pc_map->packed = must_copy(packed, size, 1);
    array_free(&pc_map->run);
}

static void unpack(struct pc_map *pc_map)
{
    const uint8_t *next = pc_map->packed;
    struct pc_map_entry entry;

    memset(&entry, 0, sizeof entry);
    while (pc_map->run.count < FULL_RUN) {
        byte_mask mask = 0;
        memcpy(&mask, next, MASK_BYTES);
        for (next += MASK_BYTES; mask; mask &= mask - 1)
            ((uint8_t *)&entry)[__builtin_ctzll(mask)] = *next++;
        array_push(&pc_map->run, entry);
    }
    free(pc_map->packed);
    pc_map->packed = NULL;
}

void pc_map_add(struct pc_map **pc_map, struct pc_map_entry entry)
{
    struct pc_map *last = *pc_map;
    bool is_full = last && (last->packed || last->run.count == FULL_RUN);

    if (is_full && !last->packed)
        pack(last);
    if (!last || is_full || last->owners > 1) {
        struct pc_map next = {.owners = 1, .earlier = last, .first_at = entry.at};
        *pc_map = must_copy(&next, 1, sizeof next);
    }
    array_push(&(*pc_map)->run, entry);
}

const struct pc_map_entry *pc_map_find(struct pc_map *pc_map, uint64_t pc)
{
    while (pc_map && pc_map->first_at > pc)
        pc_map = pc_map->earlier;
    if (!pc_map)
        return NULL;
    if (pc_map->packed)
        unpack(pc_map);
    return bsearch(&pc, pc_map->run.items, pc_map->run.count, ENTRY_BYTES, compare_addresses);
}

void pc_map_share(struct pc_map *pc_map)
{
    if (pc_map)
        pc_map->owners++;
}

void pc_map_release(struct pc_map *pc_map)
{
    while (pc_map && --pc_map->owners == 0) {
        struct pc_map *earlier = pc_map->earlier;
        array_free(&pc_map->run);
        free(pc_map->packed);
        free(pc_map);
        pc_map = earlier;
    }
}
