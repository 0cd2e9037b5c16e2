/* Mapping memory in a program without taking what it needs. */
#pragma once

#include "linux/space.h"

#include <sys/param.h>

/* How far below the libraries our own mappings go. The kernel fills the space from the top down. */
#define SPACE_OUT_OF_THE_WAY ((uint64_t)1 << 30)

/* Whether a jump leads from anywhere in one to anywhere in the other. */
static inline bool placement_reaches(struct address_range a, struct address_range b)
{
    return MAX(a.end, b.end) - MIN(a.start, b.start) < ARCH_JUMP_REACH;
}

struct mmap_call {
    uint64_t address, size, protection, flags, fd;
};

/* As mmap, but it takes nothing of the program's locked memory, even after mlockall. */
bool placement_mmap(struct space *space, struct tracee *via, struct mmap_call call,
                    uint64_t *address, struct error *err);
/* Executable memory that reaches `near`: `wanted` bytes, or failing that `least`. */
bool placement_map_near(struct space *space, struct tracee *via, struct address_range near,
                        uint64_t least, uint64_t wanted, struct address_range *mapped,
                        struct error *err);
