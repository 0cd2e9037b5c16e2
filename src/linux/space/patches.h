/* A space's set of patches, which it shares with its forks until one of them changes it. */
#ifndef FNSTAT_LINUX_SPACE_PATCHES_H
#define FNSTAT_LINUX_SPACE_PATCHES_H

#include "linux/space.h"

void patches_open(struct space *space, uint64_t exec_id);
void patches_fork(struct space *space, const struct space *parent);
void patches_close(struct space *space);
/* For code that has been unmapped. */
void patches_forget_range(struct space *space, struct address_range range);
/* Writes the original bytes back, and leaves the records alone. Bytes that are no longer ours have
 * been rewritten by the program, and stay. */
bool patch_undo(struct space *space, const struct tracee *via, const struct patch *patch,
                struct error *err);

#endif
