/* System calls in the target that must succeed. */
#ifndef FNSTAT_LINUX_SPACE_INFERIOR_CALLS_H
#define FNSTAT_LINUX_SPACE_INFERIOR_CALLS_H

#include "linux/space.h"

/* The address of a `syscall` instruction, or 0. */
uint64_t inject_gadget(const struct space *space);
/* `result` may be NULL. */
bool inject_checked(struct space *space, struct tracee *via, const char *name, long number,
                    const uint64_t args[6], uint64_t *result, struct error *err);
/* As space_system_call_with. */
bool inject_with_bytes(struct space *space, struct tracee *via, long number, uint64_t args[6],
                       unsigned index, void *bytes, size_t size, uint64_t *answer,
                       struct error *err);

/* ---- recovery.c ---- */

struct tracee_recovery recovery_of(const struct space *space);
void recovery_remove(const struct space *space);

#define INJECT(space, via, name, result, err, ...)                                                 \
    inject_checked(space, via, #name, SYS_##name, (uint64_t[6]){__VA_ARGS__}, result, err)

#endif
