/* fnstat is two processes. The one that the user started, the front, only relays signals and waits;
 * a worker does the tracing. So when the first is killed, the second is there to take the probes
 * out. */
#ifndef FNSTAT_GUARD_PRIVATE_H
#define FNSTAT_GUARD_PRIVATE_H

#include "guard.h"

/* Between the two processes; its value is another signal. Without one, the front has died. */
#define RELAY SIGRTMIN
/* The value of a RELAY to the front that asks for no stop. */
enum { WORKER_LEFT_JOB = 0 };

#define JOB_CONTROL_SIGNALS                                                                        \
    (SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU) | SIGNAL_BIT(SIGCONT))
#define RELAYED_SIGNALS                                                                            \
    (ENDING_SIGNALS | JOB_CONTROL_SIGNALS | SIGNAL_BIT(SIGUSR1) | SIGNAL_BIT(SIGUSR2))
#define CRASH_SIGNALS                                                                              \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |          \
     SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGSYS))

static inline bool signal_is_in(uint64_t signals, int signal)
{
    return signal > 0 && signal < NSIG && (signals & SIGNAL_BIT(signal));
}

/* ---- signals.c ---- All may be called in a handler. */

sigset_t signal_set(uint64_t signals);
/* `how` is as for sigprocmask. Returns the mask that was. */
sigset_t signal_mask(int how, uint64_t signals);
void signal_handle(int signal, void (*handler)(int, siginfo_t *, void *));
void signal_set_disposition(int signal, void (*disposition)(int));
/* Has its default effect, now. */
void signal_suffer(int signal);
/* One that is blocked. */
bool signal_take_if_pending(int signal);

/* ---- inheritance.c ---- What guard_restore puts back. */

bool inheritance_remember(struct error *err);
bool inheritance_ignores(int signal);
void inheritance_raise_limits(void);

/* ---- job.c ---- */

/* Before the worker is forked. */
bool job_share(struct error *err);
/* In the worker; 0 when the program has been continued. */
void job_set_stopped(pid_t program);
/* In the front. Returns when it is continued, or at once if the program has been. */
void job_stop_with_program(int signal);

/* ---- room.c ---- */

enum { ROOM_BLOCKS = 32 }; /* 2 MiB */

struct room {
    void *mapping;
    size_t mapped_bytes;
    void *blocks[ROOM_BLOCKS];
};

bool room_can_be_mapped(size_t bytes);
void room_hold(struct room *room, size_t mapped_bytes);
/* Leaves the heap alone, which after a crash may be damaged. */
void room_unmap(struct room *room);
void room_free(struct room *room);
/* Frees it for a shortage. False if it is not held. */
bool room_draw_on(struct room *room);

/* ---- survivor.c ---- */

/* Before the worker is forked. */
bool survivor_share(struct error *err);
/* In the worker, and in the child that is about to become the program. */
void survivor_note_worker(void);
void survivor_note_program(void);
/* In the front, after the fork. */
void survivor_watch(void);
/* In the front, with the worker's wait status. Returns the status to exit with. */
int survivor_conclude(int worker_status);

/* ---- worker.c ---- */

int worker_run(pid_t front, int (*work)(void *context), void *context);

#endif
