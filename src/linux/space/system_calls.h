/* Inferior system calls that must succeed. Each `result` may be NULL. */
#ifndef FNSTAT_LINUX_SPACE_SYSTEM_CALLS_H
#define FNSTAT_LINUX_SPACE_SYSTEM_CALLS_H

#include "linux/space/inferior_calls.h"

/* The address of a system call instruction, or 0. */
uint64_t system_call_gadget(const struct space *space);
/* With the instruction at `gadget`, which fails if it is 0. `name`, for a message, may be NULL. */
bool system_call_at(struct tracee *via, uint64_t gadget, const char *name, long number,
                    const uint64_t args[6], uint64_t *result, struct error *err);
bool space_system_call(struct space *space, struct tracee *via, const char *name, long number,
                       const uint64_t args[6], uint64_t *result, struct error *err);

#define SYSTEM_CALL(space, via, name, result, err, ...)                                            \
    space_system_call(space, via, #name, SYS_##name, (uint64_t[6]){__VA_ARGS__}, result, err)

/* ---- recovery.c ---- */

struct tracee_recovery recovery_of(const struct space *space);
void recovery_remove(const struct space *space);

#endif
