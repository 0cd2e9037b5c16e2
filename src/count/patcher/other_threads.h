/* Where threads are, or may come back to, so that no jump is written under one. */
#pragma once

#include "state.h"

/* No jump will cover this PC. */
void threads_note_resumption(struct program *program, uint64_t pc);
/* The same for wherever a thread that we have attached to may go back to. */
void threads_search_stack(struct program *program, const struct tracee *tracee);
/* Whether a thread is within the window, or in a stub that may jump back into it. */
bool thread_is_in_the_way(const struct thread *thread, uint64_t pc, struct address_range window);
/* Whether no thread but `via` is. The window must start with a breakpoint. */
bool threads_are_clear(struct thread *via, struct address_range window);

/* Sends each other thread that stands at a trampoline to where that leads, so that it can go. */
bool threads_leave_trampoline(struct thread *via, uint64_t trampoline, uint64_t stub,
                              struct error *err);
