/* What the engine module's files share. */
#pragma once

#include "count/engine.h"

/* ---- hooks/sites.c ---- */

void program_add_hooks(struct program *program, const struct module *module, site_list *changed);

/* ---- threads/callers.c ---- */

enum caller_search {
    CALLER_FOUND,
    CALLER_PASSED, /* the address is within one of the callers' frames, or below them all */
    CALLER_ABSENT, /* the stack ends below it */
    CALLER_UNKNOWN,
};

/* Looks for a caller whose stack pointer is at most `slack` bytes below `sp`. With a `pc` of 0, the
 * registers are of a function that has its return address on top of the stack. */
enum caller_search callers_search(const struct space *space, const cpu_registers *regs, uint64_t pc,
                                  uint64_t sp, uint64_t slack);

/* ---- threads/inheritors.c ---- */

/* At the parent's report of a new thread or process. */
void inheritors_add(struct thread *parent, struct thread *child);
void inheritors_remove(struct thread *thread);

/* ---- loading.c ---- */

void loading_say_fallback(const struct thread *thread, const struct error *why);
bool loading_at_loader(struct thread *thread, struct error *err);
bool loading_at_resolver(struct thread *thread, struct site *site, struct error *err);

/* ---- threads/lifecycle.c, threads/children.c ---- */

void thread_join(struct thread *thread, struct program *program);
/* At a forked child's first stop. */
bool child_settle_fork(struct thread *thread, struct error *err);

/* ---- stubs.c ---- */

/* After a fault, from which Go panics and never comes back to the instruction. */
void site_forget_go_replay(struct thread *thread);

/* ---- threads/signals.c ---- */

/* For a process that was attached to, or has just executed. */
bool signals_learn_actions(struct thread *thread, struct error *err);
bool signals_learn_mask(struct thread *thread, struct error *err);
bool signals_trap_is_blocked(const struct thread *thread);
/* After a breakpoint of ours: puts back what the kernel changed to deliver it. */
bool signals_repair(struct thread *thread, struct error *err);
/* The fork may have come between another thread's breakpoint and its repair. */
bool signals_repair_after_fork(struct thread *thread, struct error *err);
enum signal_effect { SIGNAL_RUNS_HANDLER, SIGNAL_KILLS, SIGNAL_PASSES_BY };

enum signal_effect signals_effect(const struct thread *thread, int signal);
bool signals_trap_is_ignored(const struct thread *thread);
/* After an inferior call that ended at a breakpoint, which ran with SIGTRAP unblocked. */
bool signals_repair_if_ignored(struct thread *thread, struct error *err);
bool signals_deliver(struct thread *thread, int *signal, const siginfo_t *info, struct error *err);
