/* Taking out the patches of a tracer that has died. */
#pragma once

#include "linux/space.h"

/* ---- In its parent ---- */

/* The urgent part, which stops no thread. It can be done once the tracer has begun to exit. */
void space_take_out_breakpoints(void);
/* The rest, once the tracer has gone. Goes on after a failure, and reports the first. */
bool space_take_over(struct error *err);

/* ---- In a later tracer ---- */

/* Whether an earlier tracer left its memory in the program, and no patch or thread leads to its
 * stubs any more. The threads can then be given new thread states. Ask before mapping any
 * shared memory. */
bool space_was_taken_over(const struct space *space, pid_t tid, const uint64_t *pcs, size_t count);
