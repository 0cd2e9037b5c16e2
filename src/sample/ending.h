/* Stops the events when the command ends or the time is up. It has a thread of its own, since the
 * one that collects may be reading a large program's debug data for seconds. */
#pragma once

#include "session.h"

/* Start with {.child_fd = -1}. */
struct ending {
    struct session *session;
    const struct usage_start *before;
    int child_fd; /* readable once the command has ended; -1 with none, or before Linux 5.3 */
    struct prompt_thread thread;
    bool has_come; /* atomic */

    /* These may be read after ending_finish. */
    uint64_t time_ns;     /* on the records' clock */
    struct usage usage;   /* of an attached process */
    struct error failure; /* ERROR_NONE if there was none */
};

/* `child` is 0 if there is no command. The request's duration counts from now. */
bool ending_start(struct ending *ending, struct session *session, const struct usage_start *before,
                  pid_t child, struct error *err);
bool ending_has_come(const struct ending *ending);
/* Stops the events now, unless that has been done. */
bool ending_finish(struct ending *ending, struct error *err);
/* Before the session is closed. */
void ending_close(struct ending *ending);
