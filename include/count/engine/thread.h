/* A traced thread and its process. The tracer calls the thread_ functions as events arrive. */
#pragma once

#include "count/engine/program.h"
#include "linux/perf/counters.h"
#include "linux/tracee/inferior_call.h"

/* As the kernel has it. */
struct signal_action {
    uint64_t handler, flags, restorer, mask;
};

struct process {
    pid_t pid;
    unsigned thread_count;
    struct program *program; /* NULL if it runs unmeasured */
    struct signal_action actions[NSIG];
};

enum thread_stage {
    THREAD_UNMEASURED,   /* not yet, or no longer */
    THREAD_FORKED,       /* it has a copy of its parent's patches, and has yet to start */
    THREAD_FORKED_STALE, /* likewise, but the copy may lack some */
    THREAD_MEASURED,     /* the engine has it */
};

/* What has happened in the present stop, and how it ends. */
struct thread_stop {
    bool at_breakpoint;  /* or at the agent's request */
    bool has_advanced;   /* to get out of our code */
    bool is_stepping;    /* it is resumed for one step, after which the engine wants it */
    uint64_t empty_stop; /* code that stops as it has now; 0 for a plain breakpoint */
};

/* The counters that the tracer reads. They are opened when the thread first enters a region. */
struct thread_counters {
    struct counters *open;
    enum { COUNTERS_OFF, COUNTERS_ON, COUNTERS_IN_INTERVAL } state;
    uint64_t debt[COUNTER_MOST_COLUMNS]; /* overhead that an interval was too short to pay */
};

/* The time for which we keep threads stopped, which others may be waiting for. */
struct thread_holds {
    uint64_t held_ns; /* this one, since the others were last told */
    uint64_t let_go_ns;
    uint64_t delayed_ns; /* other threads, during its interval */
    uint64_t excused_ns; /* the part of that which it is sure to have waited for */
};

struct thread {
    struct tracee tracee;
    struct process *process;
    enum thread_stage stage;
    struct thread_stop stop;
    struct thread_counters counters;
    struct thread_holds holds;
    /* Whether the program has SIGTRAP blocked, which a breakpoint makes the kernel forget. It
     * points to the next member, or to where the agent keeps that. */
    volatile uint8_t *trap_blocked;
    uint8_t own_trap_blocked;
    uint64_t changes_seen;       /* the space's, when it was last resumed */
    pid_t starter;               /* the thread that started it, or 0 */
    struct inheritor *inheritor; /* NULL unless it counts for the calls that started it */
    void *state;                 /* the engine's */
};

static inline bool thread_is_measured(const struct thread *thread)
{
    return thread->stage == THREAD_MEASURED;
}

static inline struct program *program_of(const struct thread *thread)
{
    return thread->process->program;
}

static inline bool thread_is_in_region(const struct thread *thread)
{
    return thread_is_measured(thread) && program_of(thread)->engine->innermost(thread);
}

/* ---- For the tracer ---- */

/* A thread of a new process, which has no program yet; or of an existing one. */
struct thread *thread_new(pid_t tid, struct process *process);
/* Gives the thread's process a program with nothing in it yet. */
bool thread_open_program(struct thread *thread, struct run *run, struct error *err);
/* Puts probes in that program. With `is_running`, it was attached to rather than just executed,
 * and all of its threads are stopped. */
bool thread_load_program(struct thread *thread, bool is_running, struct error *err);
/* At the parent's TRACEE_CLONED or TRACEE_VFORKED. The child may not have stopped yet. */
struct thread *thread_new_child(struct thread *parent, pid_t tid, struct error *err);
/* A thread that has executed a program goes on counting for the same calls. `from` has ended. */
void thread_pass_on_inheritor(struct thread *from, struct thread *to);
/* Whether its last system call was one that makes a child. */
bool thread_was_forking(const struct thread *thread);
/* At a thread's first stop, or the first after its program was opened. */
bool thread_start(struct thread *thread, struct error *err);
/* Each stop begins with one of the first two, after tracee_load, and ends with the third.
 * `signal` becomes 0 if it was ours, or has been put back in the queue. */
bool thread_stopped(struct thread *thread, uint64_t seen_ns, struct error *err);
bool thread_signalled(struct thread *thread, uint64_t seen_ns, int *signal, struct error *err);
bool thread_resuming(struct thread *thread, struct error *err);
/* It hit a breakpoint, but was paused before it could report that. */
bool thread_has_unreported_trap(const struct thread *thread);
/* Brings it out of our code, so that it can be detached. */
bool thread_move_out_of_stubs(struct thread *thread, struct error *err);
/* Takes every probe out of the thread's program; with `unmap`, the stubs too. */
bool thread_clear_program(struct thread *thread, bool unmap, struct error *err);
bool thread_tick(struct thread *thread, struct error *err);
/* We have held threads for `all_ns`, which its calls may have waited for. It may be running. */
void thread_delay(struct thread *thread, uint64_t all_ns);
/* Ends its calls and reports them. It may be dead, and is measured no further. */
bool thread_end(struct thread *thread, struct error *err);
void thread_free(struct thread *thread);

/* ---- For engines ---- */

/* A thread that sleeps is not woken. One that runs is paused, and the tracer resumes it later. */
bool thread_find_off_cpu(struct thread *thread, uint64_t *pc, struct error *err);
/* Hands the finished ledger of a thread to the run. */
void thread_report(struct thread *thread, const struct ledger *ledger);

/* The one that it is about to make, at a site's hook. `site` is NULL at any `syscall`. */
struct system_call thread_system_call(const struct thread *thread, const struct site *site);
/* 0 unless the call makes a child. */
uint64_t thread_clone_flags(const struct thread *thread, struct system_call call);
/* Does what the tracer must at a site's hook. */
bool thread_run_hook(struct thread *thread, struct site *site, struct error *err);
/* At HOOK_SIGNAL_CALL and HOOK_SIGRETURN, after the repair. */
bool signals_at_system_call(struct thread *thread, struct system_call call, struct error *err);
/* Moves the thread's `trap_blocked` to memory that the agent has too, or with NULL back again. */
void signals_share_trap_blocked(struct thread *thread, volatile uint8_t *place);
uint64_t signals_whose_handlers_block_trap(const struct process *process);

/* A stack address as the ledger knows it. Go moves its stacks, so there it is made of the
 * goroutine and the distance from the top of its stack. */
uint64_t frame_key(const struct thread *thread, const struct site *site, uint64_t address);
bool site_action_value(const struct thread *thread, const struct site_action *action,
                       uint64_t *value, struct error *err);
/* Ends the calls that are open as a thread ends. */
void frames_finish(const struct thread *thread, struct ledger *ledger);
/* What the thread is about to do at a stack jump. */
bool frames_jump_at(const struct thread *thread, const struct site_action *action,
                    struct ledger_jump *jump, struct error *err);
/* For a jump that the ledger cannot judge, from the registers that the program had there. */
bool frames_find_jump_outcome(struct thread *thread, const cpu_registers *regs,
                              struct ledger_jump jump, struct ledger_jump_outcome *outcome,
                              struct error *err);

/* Switches the thread's counters on, if need be, and starts an interval. Now and then, at a
 * breakpoint, it first runs an empty one to see what a stop costs. */
bool interval_begin(struct thread *thread, struct error *err);
/* Stores the gain of each of the ledger's columns, less the cost of the stop. */
bool interval_end(struct thread *thread, uint64_t seen_ns, uint64_t *gains, struct error *err);
/* The gains so far, of an interval that goes on. They are 0 if it is in none. */
void interval_peek(const struct thread *thread, uint64_t *gains);

static inline uint64_t interval_stop_cost(const struct thread *thread, unsigned column)
{
    return overhead_of_stop(&program_of(thread)->run->overhead, column, thread->stop.at_breakpoint);
}

/* Closes the counters; the next interval opens them again. */
void interval_close(struct thread *thread);
bool interval_switch_off(struct thread *thread, struct error *err);
