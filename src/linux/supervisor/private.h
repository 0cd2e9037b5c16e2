/* fnstat is two processes. The one that the user started, the supervisor, only relays signals and
 * waits; a worker does the tracing. When either is killed, the other takes the probes out. */
#pragma once

#include "linux/supervisor.h"

/* Between the two processes; its value is another signal. Without one, the supervisor has died. */
#define RELAY SIGRTMIN
/* The value of a RELAY to the supervisor that asks for no stop. */
enum { WORKER_LEFT_JOB = 0 };
/* Added to the value of a RELAY to the worker: the signal has come, and will be relayed again once
 * it may be passed on. */
enum { ADVANCE_NOTICE = 0x100 };

#define JOB_CONTROL_SIGNALS                                                                        \
    (SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU) | SIGNAL_BIT(SIGCONT))
#define HARMLESS_SIGNALS (SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGURG))
#define REAL_TIME_SIGNALS (~(SIGNAL_BIT(SIGRTMIN) - 1))
/* With no program to pass them on to, these end the supervisor. */
#define RARE_SIGNALS                                                                               \
    (SIGNAL_BIT(SIGALRM) | SIGNAL_BIT(SIGVTALRM) | SIGNAL_BIT(SIGPROF) | SIGNAL_BIT(SIGIO) |       \
     SIGNAL_BIT(SIGPWR) | (REAL_TIME_SIGNALS & ~SIGNAL_BIT(RELAY)))
#define RELAYED_SIGNALS                                                                            \
    (ENDING_SIGNALS | JOB_CONTROL_SIGNALS | HARMLESS_SIGNALS | RARE_SIGNALS | SIGNAL_BIT(RELAY) |  \
     SIGNAL_BIT(SIGUSR1) | SIGNAL_BIT(SIGUSR2))
#define CRASH_SIGNALS ((FAULT_SIGNALS & ~SIGNAL_BIT(SIGTRAP)) | SIGNAL_BIT(SIGABRT))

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

/* ---- startup_state.c ---- The signals and limits that fnstat was started with. */

bool startup_state_remember(struct error *err);
bool startup_state_ignores(int signal);
void startup_state_raise_limits(void);

/* ---- job_control.c ---- */

/* Points to memory that both processes share. 0 once the worker has seen the program continue. */
extern volatile pid_t *stopped_program;

/* In the supervisor. Returns when it is continued, or at once if the program has been. */
void job_stop_with_program(int signal);

/* ---- reserve.c ---- */

enum { RESERVE_CHUNKS = 32 }; /* 2 MiB */

struct reserve {
    void *mapping;
    size_t mapped_bytes;
    void *chunks[RESERVE_CHUNKS];
};

bool can_map_memory(size_t bytes);
void reserve_hold(struct reserve *reserve, size_t mapped_bytes);
/* Leaves the heap alone, which after a crash may be damaged. */
void reserve_unmap(struct reserve *reserve);
void reserve_free(struct reserve *reserve);
/* Frees it for a shortage. False if it is not held. */
bool reserve_draw_on(struct reserve *reserve);

/* ---- worker_death.c ---- */

/* Before the worker is forked. */
bool death_watch_prepare(struct error *err);
/* In the worker, and in the child that is about to become the program. */
void death_watch_note_worker(void);
void death_watch_note_program(void);
/* In the supervisor, after the fork. */
void death_watch_start(void);
/* In the supervisor, with the worker's wait status. Returns the status to exit with. */
int death_watch_conclude(int worker_status);

/* ---- process_title.c ---- */

void process_title_set(char *const *command);

/* ---- worker.c ---- */

/* How often the supervisor has relayed the signal since this was last asked. */
unsigned worker_take_relays(int signal);
/* Whether the worker too has been sent it, as a member of the process group. */
bool worker_take_copy(int signal);
/* The same, but at any time so far. */
bool worker_has_had_copy(int signal);
int worker_run(pid_t supervisor, int (*work)(void *context), void *context);
