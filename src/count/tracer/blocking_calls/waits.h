/* Hiding the wake-ups that only tracing causes.
 *
 * Our pauses wake a thread, and so does a signal that the program ignores. The kernel starts most
 * system calls again by itself, but some fail with EINTR or return a short count. We start those
 * again, follow them with system call stops, and end them when their first timeout would have.
 * Where it is not known when a wait began, it ends late and never early. */
#pragma once

#include "calls.h"
#include "linux/tracee/events.h"
#include "sleep.h"

enum wait_stage {
    WAIT_NONE,
    WAIT_CUT_SHORT,  /* the thread is stopped, and is to go on with the call */
    WAIT_RESTARTING, /* it is on its way back in */
    WAIT_FOLLOWED,   /* it is in the call, and will stop as it leaves */
    WAIT_RETURNING,  /* it has been woken again; the next stop tells by what */
};

/* A thread's. Starts zeroed. */
struct wait {
    enum wait_stage stage;
    cpu_registers call;       /* as the program made it, with the result so far */
    struct system_call rest;  /* what is made in its place */
    uint64_t continuation_pc; /* where that returns to, if not to the call's own place; or 0 */
    bool is_partial;          /* the result so far is a count */
    bool is_fragile, is_paused_by_us;
    struct timeout timeout;
    uint64_t entered_ns, deadline_ns; /* 0 if there is no deadline */
    uint64_t stopped_ns;              /* when its present stop was seen, or 0 */
    struct sleep sleep;
    bool sleep_is_fragile;
};

/* Notes when a running thread fell asleep, if a wake-up would end that call. Returns whether it
 * would fail with EINTR. */
bool wait_look(struct wait *wait, const struct thread *thread);
/* Pauses a thread, which may be asleep. */
bool wait_interrupt(struct wait *wait, struct thread *thread, struct error *err);

/* One of these comes first at each stop. The first returns whether the stop was needless and cut
 * a call short, in which case its signal is to be dropped. */
bool wait_at_stop(struct wait *wait, struct thread *thread, const struct tracee_event *event,
                  bool was_suspended);
bool wait_at_system_call(struct wait *wait, struct thread *thread, struct error *err);

/* Whether the thread, resumed with that signal, makes its call again with no handler between. */
bool wait_will_restart(const struct wait *wait, const struct thread *thread, int signal);
/* Last, before the thread is resumed with that signal. Returns whether it is to stop at system
 * calls. */
bool wait_resuming(struct wait *wait, struct thread *thread, int signal);
/* In place of that, once the thread is out of our code and about to be detached. False if
 * its call needs us, and may be over by `limit_ns`. */
bool wait_detaching(struct wait *wait, struct thread *thread, uint64_t limit_ns);
