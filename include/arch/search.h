/* Searching machine code without decoding it. A search may find what is not there, but misses
 * nothing that a compiler writes. */
#pragma once

#include "base/base.h"

/* Whether the code may set the register that points to a thread's state. `names_the_call` says that
 * it can call ARCH_THREAD_STATE_SETTER by name. */
bool arch_may_set_thread_state(const uint8_t *code, size_t size, bool names_the_call);
/* `bits` has one for each byte of an image, in which the code is at `offset`. Sets those that its
 * calls and long jumps lead to. */
void arch_mark_far_targets(const uint8_t *code, size_t size, uint64_t offset, uint8_t *bits,
                           uint64_t bit_count);
/* UINT64_MAX if the bytes cannot be a short jump. */
uint64_t arch_short_jump_target(const uint8_t *code, uint64_t address);
