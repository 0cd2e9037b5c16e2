/* System calls that a thread of the space makes for us. A failure of one is an error, and each
 * `result` may be NULL. */
#pragma once

#include "linux/space.h"

/* The address of a system call instruction, or 0. */
uint64_t system_call_gadget(const struct space *space);
/* With the instruction at `gadget`, which fails if it is 0. `name`, for a message, may be NULL. */
bool system_call_at(struct tracee *via, uint64_t gadget, const char *name, long number,
                    const uint64_t args[6], uint64_t *result, struct error *err);
bool space_system_call(struct space *space, struct tracee *via, const char *name, long number,
                       const uint64_t args[6], uint64_t *result, struct error *err);

#define SYSTEM_CALL(space, via, name, result, err, ...)                                            \
    space_system_call(space, via, #name, SYS_##name, (uint64_t[6]){__VA_ARGS__}, result, err)

/* One that stores or reads `size` bytes through argument `index`. */
bool space_system_call_with(struct space *space, struct tracee *via, long number, uint64_t args[6],
                            unsigned index, void *bytes, size_t size, uint64_t *result,
                            struct error *err);
bool space_unmap(struct space *space, struct tracee *via, struct address_range range,
                 struct error *err);

/* ---- Should we die during one ---- */

/* Code for threads that have no struct tracee_recovery of their own. Its record follows it. */
void space_add_recovery(struct space *space, const struct tracee *via, const void *code,
                        size_t size);
void space_remove_recovery(const struct space *space);
/* Moves the thread to just after a system call instruction with which it can do what `call` left
 * undone. Should we die during that, the thread returns from `call` with the whole count. */
bool space_enter_continuation(struct space *space, struct tracee *via, const cpu_registers *call);
