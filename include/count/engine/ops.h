/* An engine is a constant table of capabilities and callbacks. Each callback gets a stopped thread,
 * unless it says otherwise. */
#pragma once

#include "count/engine/site.h"

struct program;
struct run;
struct thread;

struct engine {
    const char *name;
    /* It counts the events itself. So it needs each program from its first instruction, with or
     * without regions, and no other engine can stand in for it. */
    bool counts_events;
    bool watches_code;      /* it sees for itself when code is rewritten, and needs HOOK_MAP */
    bool runs_translations; /* its probes are in translated code, which counts itself */
    /* May be NULL. Called in a child that is about to execute the command. */
    void (*prepare_child)(void);

    bool (*start_thread)(struct thread *thread, struct error *err);
    /* Ends its open calls and hands its ledger to the run. The thread may be dead. */
    bool (*end_thread)(struct thread *thread, struct error *err);
    /* These sites are new, or have new probes. */
    bool (*arm)(struct thread *thread, const site_list *sites, struct error *err);
    /* Appends to a stub the code for the site's probes of one moment. */
    void (*emit_probes)(struct code_buffer *copy, const struct program *program,
                        const struct site *site, enum probe_moment moment);

    bool (*stopped)(struct thread *thread, uint64_t seen_ns, struct error *err);
    bool (*resuming)(struct thread *thread, struct error *err);
    /* The thread is at the site's breakpoint, with its PC on the site. */
    bool (*hit_site)(struct thread *thread, struct site *site, bool is_replay, struct error *err);
    /* Whether a breakpoint at `address`, which is no site, is in the engine's own code. */
    bool (*owns_breakpoint)(const struct thread *thread, uint64_t address);
    bool (*hit_breakpoint)(struct thread *thread, struct error *err);
    /* Brings the PC out of our code. `has_faulted` is about the instruction at it. */
    bool (*move_out_of_stubs)(struct thread *thread, bool has_faulted, struct error *err);
    /* A number that stands for the thread's innermost open frame. */
    uint64_t (*innermost)(const struct thread *thread);
    /* Copies its ledger into an empty one, with the interval so far. Off its CPU will do. */
    bool (*copy_ledger)(struct thread *thread, struct ledger *into);
    /* Sets `inheritors` in the account of a region that is open. */
    void (*note_inheritors)(struct thread *thread, uint32_t row, uint64_t call);
    /* Ends, in an empty ledger, the calls of the program's suspended stacks. */
    bool (*end_stacks)(struct thread *thread, struct ledger *into, struct error *err);
    /* We have held threads for `all_ns`, of which `others_ns` were not this one's. It may be
     * running. */
    void (*delay)(struct thread *thread, uint64_t others_ns, uint64_t all_ns);

    /* The rest are for an engine that has state in the target, and may be NULL. */

    /* Appends to a stub the code for the site's hook. Without it, hooks are breakpoints. */
    void (*emit_hook)(struct code_buffer *copy, const struct program *program,
                      const struct site *site);
    /* When that code asks for the tracer. The thread is as at the site's breakpoint. */
    bool (*take_hook)(struct thread *thread, struct site *site, struct error *err);
    /* Whether the engine's code may have sent the signal that the thread is stopped for, in place
     * of a breakpoint. It then goes to hit_breakpoint. */
    bool (*is_asking)(const struct thread *thread);
    /* Readies a program, or a forked copy of one. If it fails, the program goes on under the
     * fallback engine, and `err` is the reason. No other thread of the program is running. */
    bool (*adopt)(struct thread *thread, struct error *err);
    void (*fork_program)(const struct program *parent, struct program *child);
    /* Modules have been unloaded. */
    void (*forget)(struct program *program);
    /* Takes its state out of the target. */
    bool (*clear_program)(struct thread *thread, struct error *err);
    void (*free_program)(struct program *program);
    void (*free_run)(struct run *run);
    /* Sets `signal` to 0 if the fault is in the engine's own code. */
    bool (*take_fault)(struct thread *thread, int *signal, struct error *err);
    /* Puts a probe on the address that a tail call will return to, where that can be done. */
    bool (*watch_return)(struct thread *thread, uint64_t address, bool *has_probe,
                         struct error *err);
    /* If set, a thread in a region is stepped into each signal handler, and then given to this. */
    bool (*stepped)(struct thread *thread, struct error *err);
    /* Called many times a second, while the thread runs, if the run wants ticks. */
    bool (*tick)(struct thread *thread, struct error *err);
};
