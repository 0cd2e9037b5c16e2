/* Landmarks in short runs. A run that has several owners no longer grows: each starts another.
 *
 * There is one for each instruction, and few are ever looked at. So a full run is packed until one
 * of its own is: each landmark as a mask of the bytes that differ from the last's, and those. */
#include "landmarks.h"

#include <stdlib.h>
#include <string.h>

enum { FULL_RUN = 256, LANDMARK_BYTES = sizeof(struct x86_landmark) };
enum { MASK_BYTES = (LANDMARK_BYTES + 7) / 8 };

typedef uint64_t byte_mask;

_Static_assert(offsetof(struct x86_landmark, at) == 0, "they are searched by their first member");
_Static_assert(LANDMARK_BYTES <= 8 * sizeof(byte_mask), "a mask has a bit for each byte");

struct landmarks {
    size_t owners;
    struct landmarks *earlier;
    uint64_t first_at;
    ARRAY(struct x86_landmark) run; /* empty while it is packed */
    uint8_t *packed;
};

static void pack(struct landmarks *landmarks)
{
    uint8_t packed[FULL_RUN * (MASK_BYTES + LANDMARK_BYTES)], last[LANDMARK_BYTES] = {0};
    size_t size = 0;

    array_each (landmark, &landmarks->run) {
        const uint8_t *bytes = (const uint8_t *)landmark;
        uint8_t *mask_at = packed + size;
        byte_mask mask = 0;
        size += MASK_BYTES;
        for (unsigned i = 0; i < LANDMARK_BYTES; i++) {
            if (bytes[i] != last[i]) {
                mask |= (byte_mask)1 << i;
                packed[size++] = last[i] = bytes[i];
            }
        }
        memcpy(mask_at, &mask, MASK_BYTES);
    }
    landmarks->packed = must_copy(packed, size, 1);
    array_free(&landmarks->run);
}

static void unpack(struct landmarks *landmarks)
{
    const uint8_t *next = landmarks->packed;
    struct x86_landmark landmark;

    memset(&landmark, 0, sizeof landmark);
    while (landmarks->run.count < FULL_RUN) {
        byte_mask mask = 0;
        memcpy(&mask, next, MASK_BYTES);
        for (next += MASK_BYTES; mask; mask &= mask - 1)
            ((uint8_t *)&landmark)[__builtin_ctzll(mask)] = *next++;
        array_push(&landmarks->run, landmark);
    }
    free(landmarks->packed);
    landmarks->packed = NULL;
}

void landmarks_add(struct landmarks **landmarks, struct x86_landmark landmark)
{
    struct landmarks *last = *landmarks;
    bool is_full = last && (last->packed || last->run.count == FULL_RUN);

    if (is_full && !last->packed)
        pack(last);
    if (!last || is_full || last->owners > 1) {
        struct landmarks next = {.owners = 1, .earlier = last, .first_at = landmark.at};
        *landmarks = must_copy(&next, 1, sizeof next);
    }
    array_push(&(*landmarks)->run, landmark);
}

const struct x86_landmark *landmarks_find(struct landmarks *landmarks, uint64_t pc)
{
    while (landmarks && landmarks->first_at > pc)
        landmarks = landmarks->earlier;
    if (!landmarks)
        return NULL;
    if (landmarks->packed)
        unpack(landmarks);
    return landmarks->run.count ? bsearch(&pc, landmarks->run.items, landmarks->run.count,
                                          LANDMARK_BYTES, compare_addresses)
                                : NULL;
}

void landmarks_share(struct landmarks *landmarks)
{
    if (landmarks)
        landmarks->owners++;
}

void landmarks_release(struct landmarks *landmarks)
{
    while (landmarks && --landmarks->owners == 0) {
        struct landmarks *earlier = landmarks->earlier;
        array_free(&landmarks->run);
        free(landmarks->packed);
        free(landmarks);
        landmarks = earlier;
    }
}
