/* The dispatcher: takes a thread that has stopped at a site or at an exit from translated code, and
 * sends it into a translation, or on by itself if there can be none. */
#pragma once

#include "state.h"

/* Has a new thread run in translated code from its first instruction. */
bool dispatch_from_start(struct thread *thread, struct error *err);

/* The engine's callbacks of the same names. */
bool dispatch_watch_return(struct thread *thread, uint64_t address, bool *has_probe,
                           struct error *err);
bool dispatch_owns_breakpoint(const struct thread *thread, uint64_t address);
bool dispatch_hit_breakpoint(struct thread *thread, struct error *err);
bool dispatch_hit_site(struct thread *thread, struct site *site, bool is_replay, struct error *err);
bool dispatch_stepped(struct thread *thread, struct error *err);
