/* fnstat is two processes. The one that the user started, the front, only relays signals and waits;
 * a worker does the tracing. So when the first is killed, the second is there to take the probes
 * out. */
#ifndef FNSTAT_LINUX_SUPERVISOR_PRIVATE_H
#define FNSTAT_LINUX_SUPERVISOR_PRIVATE_H

#include "linux/supervisor.h"

/* Between the two processes; its value is another signal. Without one, the front has died. */
#define RELAY SIGRTMIN
/* The value of a RELAY to the front that asks for no stop. */
enum { WORKER_LEFT_JOB = 0 };
/* Added to the value of a RELAY to the worker: the signal has come, and will be relayed again once
 * it may be passed on. */
enum { ADVANCE_NOTICE = 0x100 };

#define JOB_CONTROL_SIGNALS                                                                        \
    (SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU) | SIGNAL_BIT(SIGCONT))
#define HARMLESS_SIGNALS (SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGURG))
#define REAL_TIME_SIGNALS (~(SIGNAL_BIT(SIGRTMIN) - 1))
/* With no program to pass them on to, these end the front. */
#define RARE_SIGNALS                                                                               \
    (SIGNAL_BIT(SIGALRM) | SIGNAL_BIT(SIGVTALRM) | SIGNAL_BIT(SIGPROF) | SIGNAL_BIT(SIGIO) |       \
     SIGNAL_BIT(SIGPWR) | (REAL_TIME_SIGNALS & ~SIGNAL_BIT(RELAY)))
#define RELAYED_SIGNALS                                                                            \
    (ENDING_SIGNALS | JOB_CONTROL_SIGNALS | HARMLESS_SIGNALS | RARE_SIGNALS | SIGNAL_BIT(RELAY) |  \
     SIGNAL_BIT(SIGUSR1) | SIGNAL_BIT(SIGUSR2))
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

/* ---- inheritance.c ---- What supervisor_restore puts back. */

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

/* ---- title.c ---- */

void title_set(char *const *command);

/* ---- worker.c ---- */

/* How often the front has relayed the signal since this was last asked. */
unsigned worker_take_relays(int signal);
/* Whether the worker too has been sent it, as a member of the process group. */
bool worker_take_copy(int signal);
/* The same, but at any time so far. */
bool worker_has_had_copy(int signal);
int worker_run(pid_t front, int (*work)(void *context), void *context);

#endif
