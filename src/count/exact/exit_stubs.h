/* What the tracer does when a thread stops at an exit from translated code. */
#ifndef FNSTAT_COUNT_EXACT_EXIT_STUBS_H
#define FNSTAT_COUNT_EXACT_EXIT_STUBS_H

#include "state.h"

/* The engine's callbacks of the same names. */
bool exit_owns_breakpoint(const struct thread *thread, uint64_t address);
bool exit_hit_breakpoint(struct thread *thread, struct error *err);
/* The thread is about to make the system call at `origin`, at an exit or at a hook in native code.
 * False if the program cannot be counted beyond it. */
bool exit_follow_system_call(struct thread *thread, uint64_t origin, struct error *why);

#endif
