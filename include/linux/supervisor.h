/* fnstat as two processes: the supervisor, which the user started, and a worker. This covers the
 * signals that either gets, and our own crashes. */
#pragma once

#include "linux/proc.h"

#include <signal.h>

#include <sys/resource.h>
#include <sys/types.h>

/* First in `main`. Puts copies in `argv`, so that the worker can show another command line. */
void supervisor_copy_arguments(int argc, char **argv);
/* Runs `work` in a second process and returns its status, so that the program is freed of its
 * probes even if this process is killed. Call it before anything else changes the signal
 * dispositions or limits that the program should inherit. Inside `work`, SIGPIPE is ignored.
 * `command` is what it will start, or NULL. */
int supervisor_run(int (*work)(void *context), void *context, char *const *command);
/* This signal has ended the program, or the work. */
void supervisor_note_fatal_signal(int signal);
/* Last in `main`. If the status stands for that signal, we die of it, since a shell takes any exit
 * to mean that Ctrl-C has been dealt with. Otherwise it returns the status. */
int supervisor_finish(int status);

/* ---- Inside `work` ---- */

#define ENDING_SIGNALS                                                                             \
    (SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGTERM) | SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGQUIT))

struct supervisor_events {
    uint64_t signals;      /* that the user's process has got */
    bool is_orphaned;      /* that process has been killed */
    int internal_error;    /* a fatal signal that was sent to the worker, or 0 */
    bool is_out_of_memory; /* what is left will do only to take the probes out */
};

/* Between these two, a signal is an event, and ends a wait with EINTR; outside them it ends the
 * worker. `rescue` may be NULL; it is called from the handler of a crash, or when even the reserve
 * of memory runs out. */
void supervisor_begin_watch(void (*rescue)(void));
void supervisor_end_watch(void);
bool supervisor_take_events(struct supervisor_events *events);
/* Makes supervisor_take_events succeed at that time of clock_now_ns. */
void supervisor_wake_at(uint64_t when_ns);
/* Holds the events back, so that a write is not cut short. */
void supervisor_block_events(bool block);

/* Sends the program those of the signals that it has not had as a member of the process group. */
void supervisor_pass_on(uint64_t signals, pid_t program);

/* A child that is not traced. Start with {.pid = pid}. */
struct child {
    pid_t pid;
    bool is_suspended, has_ended;
    bool was_told_to_end; /* by one of the ENDING_SIGNALS to fnstat */
    int exit_status;      /* 128 + the signal if one killed it */
    struct rusage usage;
};

/* Passes signals on to it, stops and continues with it, and reaps it. With `waits`, it returns only
 * when the child has ended. Fails if fnstat has been killed. */
bool supervisor_watch_child(struct child *child, bool waits, struct error *err);
/* Stops the user's process by the signal that stopped the program, so that the shell sees the job
 * stop; or, with SIGCONT, continues it. */
void supervisor_mirror_stop(pid_t program, int signal);
/* So that killing the user's whole job spares the worker. Only if it has no child in that job. */
void supervisor_leave_process_group(void);
/* In a child: puts back the signals and limits that fnstat was started with. */
void supervisor_restore(void);
