/* System calls and function calls that a thread of the space makes for us. */
#ifndef FNSTAT_LINUX_SPACE_INFERIOR_CALLS_H
#define FNSTAT_LINUX_SPACE_INFERIOR_CALLS_H

#include "linux/space.h"

/* Code for threads that have no struct tracee_recovery of their own. Its record follows it. */
void space_add_recovery(struct space *space, const struct tracee *via, const void *code,
                        size_t size);
/* Moves the thread to just after a system call instruction with which it can do what `call` left
 * undone. Should we die during that, the thread returns from `call` with the whole count. */
bool space_enter_continuation(struct space *space, struct tracee *via, const cpu_registers *call);
/* A system call that stores or reads `size` bytes through argument `index`, and must not fail.
 * `result` may be NULL. */
bool space_system_call_with(struct space *space, struct tracee *via, long number, uint64_t args[6],
                            unsigned index, void *bytes, size_t size, uint64_t *result,
                            struct error *err);
bool space_unmap(struct space *space, struct tracee *via, struct address_range range,
                 struct error *err);
/* Calls a function that takes no arguments. The space must have room for stubs. */
bool space_call(struct space *space, struct tracee *via, uint64_t function, uint64_t *result,
                struct error *err);

#endif
