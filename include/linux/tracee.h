/* ptrace: starting or seizing threads, their events, and their registers.
 *
 * Any request can find its thread killed. That is an error with `number` ESRCH, and no failure:
 * the thread's death is yet to come as an event. */
#ifndef FNSTAT_LINUX_TRACEE_H
#define FNSTAT_LINUX_TRACEE_H

#include "arch/instruction.h"
#include "arch/system_call.h"
#include "base/base.h"

#include <signal.h>
#include <sys/types.h>

/* A set of signals as the kernel has it. */
#define SIGNAL_BIT(signal) ((uint64_t)1 << ((signal)-1))

/* ---- Starting ---- */

/* A child that waits to be told to exec. */
struct launch {
    pid_t pid;
    char *path; /* where the command was found */
    int go_fd, failure_fd;
};

/* Fails with STATUS_NOT_FOUND or STATUS_CANNOT_RUN as a shell would. `user` may be NULL.
 * The child calls `prepare` first. Close the launch whatever happens. */
bool launch_start(struct launch *launch, char *const *command, const char *user,
                  void (*prepare)(void), struct error *err);
bool launch_go(struct launch *launch, struct error *err);
/* Once the child has ended: true, with the cause, if its exec failed. */
bool launch_failed(struct launch *launch, struct error *err);
/* A child that was never told to go exits. */
void launch_close(struct launch *launch);

typedef ARRAY(pid_t) tid_list;

/* Running processes to measure, with all that they start. */
struct targets {
    tid_list pids;    /* no two the same */
    bool no_children; /* leave out the descendants that they already have */
};

/* Traces the thread and all that it starts, without stopping it. The error has the remedy. */
bool tracee_seize(pid_t tid, struct error *err);

/* ---- Events ---- */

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

/* ---- A stopped thread ---- */

/* Code in the program that puts a thread back as it was, should we die during its inferior call. */
struct tracee_recovery {
    uint64_t gadget; /* a `syscall` instruction that leads there; 0 if there is no such code */
    uint64_t record; /* from which it takes a cpu_registers, and then the signal mask */
    int memory_fd;
};

struct tracee {
    pid_t tid;
    struct tracee_recovery recovery;
    cpu_registers regs;
    bool is_loaded;                /* they are those of this stop */
    bool pc_changed, regs_changed; /* so they are written when it is resumed */
    bool ran_inferior_call;        /* in this stop; its counters have seen that */
    bool holds_inferior_call_regs; /* in the kernel, until `regs` are written back */
};

static inline uint64_t tracee_pc(const struct tracee *tracee)
{
    return regs_pc(&tracee->regs);
}

static inline uint64_t tracee_sp(const struct tracee *tracee)
{
    return regs_sp(&tracee->regs);
}

static inline uint64_t tracee_system_call(const struct tracee *tracee)
{
    return regs_system_call(&tracee->regs);
}

/* Call at each stop, before anything that uses the registers. A thread that was killed in an
 * inferior call keeps those that it had before. */
bool tracee_load(struct tracee *tracee, struct error *err);
uint64_t tracee_register(const struct tracee *tracee, enum arch_register name);
void tracee_set_register(struct tracee *tracee, enum arch_register name, uint64_t value);
void tracee_set_pc(struct tracee *tracee, uint64_t pc);
bool tracee_is_64_bit(const struct tracee *tracee);
/* It was in a system call that the kernel will start again, unless a handler says otherwise. */
bool tracee_may_restart(const struct tracee *tracee);
/* Sets such a call up to run again, as the kernel would have on the way out of this stop. */
void tracee_restart_now(struct tracee *tracee);
/* Makes a call that has failed with EINTR start again, timeout and all, unless a handler runs. */
void tracee_hide_wakeup(struct tracee *tracee);

/* The new thread at TRACEE_CLONED and TRACEE_VFORKED; the thread's former id at TRACEE_EXECED. */
bool tracee_other_tid(pid_t tid, pid_t *other, struct error *err);
bool tracee_signal_info(const struct tracee *tracee, siginfo_t *info, struct error *err);
bool tracee_set_signal_info(const struct tracee *tracee, const siginfo_t *info, struct error *err);
bool tracee_mask(const struct tracee *tracee, uint64_t *mask, struct error *err);
bool tracee_set_mask(const struct tracee *tracee, uint64_t mask, struct error *err);
/* Whether the signal is pending for the thread's process as a whole. */
bool tracee_process_has_pending(const struct tracee *tracee, int signal);
/* Whether a SIGTRAP that is not blocked is pending for the thread itself. */
bool tracee_has_pending_trap(pid_t tid);
/* For when /proc/PID/mem may not write to code. */
bool tracee_poke(pid_t tid, uint64_t address, const void *bytes, size_t size);

/* Writes the registers that were changed. Each way of letting the thread go does this too. */
bool tracee_flush(struct tracee *tracee, struct error *err);
bool tracee_resume(struct tracee *tracee, int signal, struct error *err);
bool tracee_resume_to_system_call(struct tracee *tracee, int signal, struct error *err);
/* Stops again after one instruction, or at the first of the signal's handler. */
bool tracee_step(struct tracee *tracee, int signal, struct error *err);
/* Leaves a suspended thread suspended, but lets it be continued. */
bool tracee_listen(struct tracee *tracee, struct error *err);
bool tracee_detach(struct tracee *tracee, struct error *err);
/* Makes it report TRACEE_PAUSED or TRACEE_SUSPENDED, unless another event comes first. */
bool tracee_interrupt(struct tracee *tracee, struct error *err);

/* ---- Inferior calls ----
 * A stopped thread runs something for us, with its signals held, and is then put back as it was.
 * It must not be stopped inside a system call. A signal that it was about to get is dropped,
 * unless tracee_postpone_signal comes first. */

#define TRACEE_STOP_MARK 0x666e7374
/* In an argument that clone does not read, and so in a helper's registers. */
#define TRACEE_HELPER_MARK 0x7265706c65686e66

/* Whether it may be the SIGURG with which our code in the program stops its thread. That has
 * TRACEE_STOP_MARK as its si_errno, unless the kernel had no room for the siginfo. */
bool tracee_is_own_stop(const siginfo_t *info);
/* A seccomp filter that we are not under too. */
bool tracee_has_own_filter(pid_t tid);
/* For inferior calls, whatever filter the thread has or gets. */
bool tracee_can_suspend_filter(pid_t tid);
/* False if the thread has a seccomp filter of its own that we cannot suspend, and which might
 * answer an unusual system call by killing it. */
bool tracee_allows_any_call(pid_t tid);
/* `gadget` is the address of any `syscall` instruction. A negative result is -errno. */
bool tracee_make_system_call(struct tracee *tracee, uint64_t gadget, long number,
                             const uint64_t args[6], int64_t *result, struct error *err);
/* Runs with the given registers until the next breakpoint or stop of our own, and stores them as
 * they are then. `arrived` is false if a fault or somebody's SIGTRAP came first. `before`, if not
 * NULL, is called at the last moment. Vector registers are kept only with `keep_vectors`. */
struct tracee_trip {
    cpu_registers regs;
    bool keep_vectors;
    void (*before)(void *context);
    void *context;
    bool arrived;
    uint64_t seen_ns;
};

bool tracee_run_to_trap(struct tracee *tracee, struct tracee_trip *trip, struct error *err);
/* Lets the thread go on from where it is, for one instruction or to the next breakpoint, with its
 * signals held. It stays where it gets to, and `info` says what stopped it. Signals that cannot be
 * held, such as a SIGSEGV that somebody sends, are dropped and added to `dropped`. */
bool tracee_advance(struct tracee *tracee, bool single_step, siginfo_t *info, uint64_t *dropped,
                    struct error *err);
/* Starts a stopped process that shares the thread's memory, but has a copy of its descriptors. */
struct tracee_helper {
    struct tracee tracee;
    uint64_t inner_pid; /* in the thread's own pid namespace */
};

bool tracee_start_helper(struct tracee *tracee, uint64_t gadget, struct tracee_helper *helper,
                         struct error *err);
bool tracee_end_helper(struct tracee *tracee, uint64_t gadget, struct tracee_helper *helper,
                       struct error *err);
/* A thread that dies as it starts a helper never reports it, and the helper would run on into the
 * program's code. So call this at the first stop of each new thread. */
bool tracee_kill_if_helper(pid_t tid);
/* Puts the signal that it is about to get back in its queue, with its siginfo. */
bool tracee_postpone_signal(struct tracee *tracee, int signal, struct error *err);
/* From TRACEE_EXECED to the end of that system call, so that inferior calls can be run. */
bool tracee_finish_exec(struct tracee *tracee, struct error *err);
/* For a rescue: puts back the thread of an inferior call that is under way, and ends any helper. */
void tracee_abandon_inferior_call(void);

/* ---- /proc ---- */

/* Keeps a descriptor back, so that what follows never takes our lack of one for a thread's end.
 * tracee_seize and proc_find_target do this. */
bool proc_hold_spare(struct error *err);
/* The process of a thread or process that the user has named. */
bool proc_find_target(pid_t id, pid_t *pid, struct error *err);
/* Each is 0 if there is none, or the thread is gone. */
pid_t proc_process_of(pid_t tid);
pid_t proc_parent_of(pid_t tid);
pid_t proc_tracer_of(pid_t tid);
/* Whether or not it has been reaped. */
bool proc_has_ended(pid_t tid);
/* Its program's path as its mappings have it, or "" if that cannot be read. The caller frees it. */
char *proc_executable(pid_t tid) __attribute__((returns_nonnull));
/* The number in column `column` of a line of /proc/TID/status, such as "Tgid". */
bool proc_status_number(pid_t tid, const char *field, unsigned column, int base, uint64_t *value);
/* Whether that line contains `word`. */
bool proc_status_has(pid_t tid, const char *field, const char *word);
/* A thread's stat file, or with `tid` 0 its process's, from one of the fields after the name on.
 * They are numbered as in proc(5). The caller frees it; NULL if there is none. */
char *proc_stat_from(pid_t pid, pid_t tid, unsigned field);
/* Where a thread is. The error is EAGAIN while it is running. */
bool proc_thread_pc(pid_t tid, uint64_t *pc, struct error *err);
bool proc_threads(pid_t pid, tid_list *out, struct error *err);
/* Appends those that this one thread has, if the kernel lists them. */
void proc_children(pid_t tid, tid_list *out);
/* Appends those of all its threads, but for fnstat's own processes. */
void proc_child_processes(pid_t pid, tid_list *out);
/* Its parent or a child, if that has the very same memory and we do not trace it; else 0. */
pid_t proc_untraced_memory_sharer(pid_t pid);
/* Appends its arguments, or else its name. The caller frees them. */
void proc_command_line(pid_t pid, text_list *out);
/* Likewise the variables that it was started with. False if they cannot be read. */
bool proc_environment(pid_t pid, text_list *out);
/* The caller frees it. Empty if the thread is gone. */
char *proc_thread_name(pid_t tid);

#endif
