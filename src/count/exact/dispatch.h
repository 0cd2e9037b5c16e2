/* The dispatcher: sends a thread into translated code, or on by itself if there can be none. */
#ifndef FNSTAT_COUNT_EXACT_DISPATCH_H
#define FNSTAT_COUNT_EXACT_DISPATCH_H

#include "state.h"

/* Sets the thread's PC to the translation of an address, or else to the address itself. */
bool dispatch_to(struct thread *thread, uint64_t address, bool is_past_probes, struct error *err);
/* The program is to go on by itself. */
bool dispatch_lose_counts(struct thread *thread, const struct error *why, struct error *err);
/* The same, from an original address. */
bool dispatch_give_up(struct thread *thread, uint64_t address, const struct error *why,
                      struct error *err);

/* An entry stub is a way in that is one program's own, and so in no cache. It applies one step,
 * goes on natively at the address if no region is then open, and otherwise in its translation. With
 * no step it only does the latter. With `is_looked_up`, indirect branches come to `start` too. */
bool dispatch_add_entry_stub(struct thread *via, uint64_t address, const struct agent_step *step,
                             bool is_looked_up, uint64_t *start, struct error *err);
/* Sends returns to the address through an entry stub with a probe. */
bool dispatch_watch_return(struct thread *via, uint64_t address, uint64_t *start,
                           struct error *err);

#endif
