/* The bytes that we have changed, and the code as it is without them. */
#pragma once

#include "asm/breakpoint.h"
#include "linux/space.h"

/* The code as it is without patches. Stores how much of `*size` could be read. */
bool space_read_code(const struct space *space, uint64_t address, uint8_t *code, size_t *size,
                     struct error *err);
/* Whether the code in a range of a module is not what its file holds, but for our patches. */
bool space_code_differs(const struct space *space, const struct module *module,
                        struct address_range range);

/* While other threads run, a breakpoint can be put in or taken out, or be replaced by a longer
 * patch or the other way about. On failure nothing changed. */
bool space_patch(struct space *space, const struct tracee *via, uint64_t address,
                 const uint8_t *code, size_t size, struct error *err);
bool space_put_breakpoint(struct space *space, const struct tracee *via, uint64_t address,
                          struct error *err);
/* Whether a patch covers that byte. */
bool space_is_patched(const struct space *space, uint64_t address);
/* Does nothing if there is no patch at the address. */
bool space_unpatch(struct space *space, const struct tracee *via, uint64_t address,
                   struct error *err);
/* For bytes that have been put right some other way. */
void space_forget_patches(struct space *space);
/* By a look at a few of them, and at one in each page. */
bool space_has_lost_patches(const struct space *space);
/* If a thread got this signal from a patch in a copy that the program has made of its code, this
 * gives the copy its original bytes, puts the thread back at the patch and returns true. */
bool space_repair_copy(struct space *space, struct tracee *tracee, const siginfo_t *info);
/* Goes on after a failure, and reports the first. */
bool space_unpatch_all(struct space *space, const struct tracee *via, struct error *err);

/* ---- For the rest of this module ---- A space shares its patches with its forks until one of
 * them changes any. */

void patches_open(struct space *space, uint64_t exec_id);
void patches_fork(struct space *space, const struct space *parent);
void patches_close(struct space *space);
/* For code that has been unmapped. */
void patches_forget_range(struct space *space, struct address_range range);
/* Writes the original bytes back, and leaves the records alone. Bytes that are no longer ours have
 * been rewritten by the program, and stay. */
bool patch_undo(const struct process_memory *memory, pid_t via, const struct patch *patch,
                struct error *err);
/* Where it leads, or 0 unless it is a jump of that kind. A short one is under ARCH_JUMP_BYTES. */
uint64_t patch_jump_target(const struct patch *patch, bool is_short);

static inline bool patch_is_breakpoint(const struct patch *patch)
{
    return patch->size == ARCH_BREAKPOINT_BYTES;
}
