/* Copies that a program has made of code with our patches in it. */
#ifndef FNSTAT_LINUX_SPACE_COPIED_CODE_H
#define FNSTAT_LINUX_SPACE_COPIED_CODE_H

#include "linux/space.h"

/* If a thread got this signal from a patch in such a copy, this gives the copied function its
 * original bytes, puts the thread back at the patch and returns true. */
bool space_repair_copy(struct space *space, struct tracee *tracee, const siginfo_t *info);

#endif
