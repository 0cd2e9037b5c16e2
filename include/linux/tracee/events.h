/* What the traced threads report: wait statuses, decoded once. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

enum tracee_event_kind {
    TRACEE_NOTHING,   /* a signal to us cut the wait short */
    TRACEE_ALL_GONE,  /* there is nobody left to wait for */
    TRACEE_SIGNAL,    /* `signal` is about to be delivered; a breakpoint is one too */
    TRACEE_PAUSED,    /* it is new, was interrupted, or has been continued */
    TRACEE_SUSPENDED, /* by job control, with `signal` */
    TRACEE_CLONED,
    TRACEE_VFORKED, /* the same, and it will be blocked until TRACEE_VFORK_DONE */
    TRACEE_VFORK_DONE,
    TRACEE_EXECED,
    TRACEE_SYSCALL, /* on the way into or out of one, if that was asked for */
    TRACEE_EXITING,
    TRACEE_GONE, /* with `exit_status`, which is 128 + the signal if one killed it */
};

struct tracee_event {
    enum tracee_event_kind kind;
    pid_t tid;
    int signal, exit_status;
    uint64_t seen_ns;
};

/* Waits for the next event. With `fairly`, threads are served in turn, at some cost. */
bool tracee_wait(struct tracee_event *event, bool fairly, struct error *err);

/* Makes an event come again, after those that are waiting. */
void tracee_put_back(const struct tracee_event *event);

/* ---- Waiting for one thread, as inferior calls do ---- */

/* Waits for the thread's next stop; other threads' events are kept for tracee_wait. So is this
 * thread's if it is dying or has been replaced by an exec, and then the error is ESRCH. A prompt
 * stop is only microseconds away. */
bool tracee_wait_for_stop(pid_t tid, bool is_prompt, struct tracee_event *event, struct error *err);
/* The same for a new thread, whose stop may have been kept already. */
bool tracee_wait_for_first_stop(pid_t tid, struct tracee_event *event, struct error *err);
/* Kills a process of one thread, and takes its last events. */
bool tracee_kill_and_wait(pid_t tid, struct error *err);
