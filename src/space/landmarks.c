/* Landmarks in runs. A run that has several owners no longer grows: each starts another. */
#include "landmarks.h"

#include <stdlib.h>

_Static_assert(offsetof(struct x86_landmark, at) == 0, "they are searched by their first member");

struct landmarks {
    size_t owners;
    struct landmarks *earlier;
    ARRAY(struct x86_landmark) run; /* never empty */
};

void landmarks_add(struct landmarks **landmarks, struct x86_landmark landmark)
{
    if (!*landmarks || (*landmarks)->owners > 1)
        *landmarks = must_copy(&(struct landmarks){.owners = 1, .earlier = *landmarks}, 1,
                               sizeof **landmarks);
    array_push(&(*landmarks)->run, landmark);
}

const struct x86_landmark *landmarks_find(const struct landmarks *landmarks, uint64_t pc)
{
    while (landmarks && landmarks->run.items[0].at > pc)
        landmarks = landmarks->earlier;
    return landmarks ? bsearch(&pc, landmarks->run.items, landmarks->run.count,
                               sizeof(struct x86_landmark), compare_addresses)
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
        free(landmarks);
        landmarks = earlier;
    }
}
