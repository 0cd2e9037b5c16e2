/* A space's set of patches, which it shares with its forks until one of them changes it. */
#ifndef FNSTAT_LINUX_SPACE_PATCH_SET_H
#define FNSTAT_LINUX_SPACE_PATCH_SET_H

#include "asm/breakpoint.h"
#include "linux/space/patches.h"

void patches_open(struct space *space, uint64_t exec_id);
void patches_fork(struct space *space, const struct space *parent);
void patches_close(struct space *space);
/* For code that has been unmapped. */
void patches_forget_range(struct space *space, struct address_range range);
/* Writes the original bytes back, and leaves the records alone. Bytes that are no longer ours have
 * been rewritten by the program, and stay. */
bool patch_undo(const struct process_memory *memory, pid_t via, const struct patch *patch,
                struct error *err);
/* Where it leads, if it is a jump that is shorter than ARCH_JUMP_BYTES, or not, as asked; else 0.
 */
uint64_t patch_jump_target(const struct patch *patch, bool is_short);

static inline bool patch_is_breakpoint(const struct patch *patch)
{
    return patch->size == ARCH_BREAKPOINT_BYTES;
}

#endif
