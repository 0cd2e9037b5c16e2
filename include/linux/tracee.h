/* ptrace: seizing a thread, and reading, changing and resuming one that is stopped.
 *
 * Any request can find its thread killed. That is an error with `number` ESRCH, and no failure:
 * the thread's death is yet to come as an event. */
#pragma once

#include "linux/proc.h"

#include <signal.h>

/* Traces the thread and all that it starts, without stopping it. The error has the remedy. */
bool tracee_seize(pid_t tid, struct error *err);
/* Whether that works here for a child, and for any other process. Each tries a new one. */
bool tracee_can_seize_child(struct error *err);
bool tracee_can_seize_other(struct error *err);

/* A seccomp filter that we are not under too. */
bool tracee_has_own_filter(pid_t tid);
/* This needs CAP_SYS_ADMIN, and that we are under no filter ourselves. */
bool tracee_suspend_filter(pid_t tid, bool suspend);
/* For inferior calls, whatever filter the thread has or gets. */
bool tracee_can_suspend_filter(pid_t tid);
/* False if the thread has a seccomp filter of its own that we cannot suspend, and which might
 * answer an unusual system call by killing it. */
bool tracee_allows_any_call(pid_t tid);

/* ---- A stopped thread ---- */

/* Code in the program that puts a thread back as it was, should we die during its inferior call. */
struct tracee_recovery {
    uint64_t gadget; /* a system call instruction that leads there; 0 if there is none */
    uint64_t record; /* from which it takes a cpu_registers, and then the signal mask */
    int memory_fd;
};

struct tracee {
    pid_t tid;
    struct tracee_recovery recovery;
    cpu_registers regs;
    bool is_loaded;                /* they are those of this stop */
    bool pc_changed, regs_changed; /* so they are written when it is resumed */
    bool missed_changes;           /* it was killed before those of its last stop were written */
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

/* Call at each stop, before anything that uses the registers. A thread that was killed in an
 * inferior call keeps those that it had before. */
bool tracee_load(struct tracee *tracee, struct error *err);
void tracee_set_register(struct tracee *tracee, enum arch_register name, uint64_t value);
void tracee_set_pc(struct tracee *tracee, uint64_t pc);
/* As system_call_may_restart and system_call_restart_now. */
bool tracee_may_restart(const struct tracee *tracee);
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
