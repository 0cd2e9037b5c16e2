/* A system call that only tracing has woken is made again, and sleeps again. What that adds to the
 * kernel's events cannot be told from the program's own, so open regions' counts are in doubt. */
#pragma once

#include "count/engine.h"

/* Starts zeroed. */
struct restarts {
    struct map rows;    /* by index: those that were open at one */
    bool is_in_any_row; /* it is not known which were */
    uint64_t last_innermost;
};

/* The thread is stopped, and about to make its call again. */
void restarts_note(struct restarts *restarts, struct thread *thread);
bool restarts_may_add(const struct restarts *restarts, size_t row,
                      const struct counter_event *event);
void restarts_free(struct restarts *restarts);
