/* Inferior calls: a stopped thread runs something for us, with its signals held, and is then put
 * back as it was. It must not be stopped inside a system call. A signal that it was about to get is
 * dropped, unless tracee_postpone_signal comes first. */
#pragma once

#include "arch/agent.h"
#include "linux/tracee.h"

/* Whether it may be the SIGURG with which our code in the program stops its thread. That has
 * AGENT_STOP_MARK as its si_errno, unless the kernel had no room for the siginfo. */
bool tracee_is_own_stop(const siginfo_t *info);
/* `gadget` is the address of any system call instruction. A negative result is -errno. */
bool tracee_make_system_call(struct tracee *tracee, uint64_t gadget, long number,
                             const uint64_t args[6], int64_t *result, struct error *err);

/* Runs with the given registers until the next breakpoint or stop of our own, and stores them as
 * they are then. `arrived` is false if a fault or somebody's SIGTRAP came first. `before`, if not
 * NULL, is called at the last moment. Vector registers are kept only with `keep_vectors`. */
struct inferior_call {
    cpu_registers regs;
    bool keep_vectors;
    void (*before)(void *context);
    void *context;
    bool arrived;
    uint64_t seen_ns;
};

bool tracee_run_to_trap(struct tracee *tracee, struct inferior_call *call, struct error *err);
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

/* A tracer may die while it has a thread's signals held. If the first is called before that tracer
 * is forked, the second gives such a thread its own mask again. */
void tracee_share_held_mask(void);
void tracee_restore_held_mask(const struct tracee *tracee);
