/* System calls that replace code. Translations would go on running what it used to be.
 *
 * A program that wants huge pages maps a copy of its code over the original, or maps fresh memory
 * there and copies the code back. Nothing in that range is run from a translation until it is
 * read-only again and found to be the same. The copy has the patches of the moment when it was
 * made, or none if it came from the file, so those are brought up to date. */
#pragma once

#include "state.h"

/* That the system call which the thread is about to make can be followed. If its outcome must be
 * seen, the thread is set to step. */
bool remap_before_call(struct thread *thread, struct system_call call, struct error *why);
bool remap_after_call(struct thread *thread, struct error *why);
/* That the code at an address, if it has been mapped over, is as it was and will stay so. */
bool remap_check(struct thread *via, uint64_t address, struct error *why);
/* That a range of the module's code is as in its file, wherever it has not been mapped over. */
bool remap_check_rest(const struct program *program, const struct module *module,
                      struct address_range range, struct error *why);
/* The part of a range, around the address, that has not been mapped over. */
struct address_range remap_avoid(const struct exact_program *state, struct address_range range,
                                 uint64_t address);
/* Before the program is left: takes out the patches that only a copy of its code still has. */
void remap_remove_stale_patches(struct thread *via);
