/* The system calls that a wake-up ends even though no handler runs: signal(7) lists those that
 * fail with EINTR, and others return a short count. */
#pragma once

#include "count/engine.h"

struct timeout {
    uint64_t ns;    /* 0 if there is none, or it cannot be read */
    int64_t result; /* of the call, when that has passed */
    bool is_for_sending;
};

bool blocking_is_listed(uint64_t number);
/* Whether a wake-up would make it fail with EINTR. The timeout is stored in any case. */
bool blocking_is_fragile(const struct thread *thread, struct system_call call,
                         struct timeout *timeout);
/* If it has done only a part of what it would have waited for: the call that does more. */
bool blocking_rest(const struct thread *thread, struct system_call call, uint64_t done,
                   struct system_call *rest);
/* Changes the timeout of the call that the thread is about to make again, if the program cannot
 * tell, since nobody will be there to put the argument back. */
bool blocking_shorten(struct thread *thread, uint64_t timeout_ns);
/* For select, pselect6 and ppoll, the kernel stores the time left as it wakes the thread, and would
 * start again with that. This takes off the time that the thread has since been stopped. */
void blocking_deduct(struct thread *thread, uint64_t stopped_ns);
