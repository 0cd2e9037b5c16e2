/* What an engine is, and what all engines share: the catalog of probes, the sites in each program,
 * and the care of signals. The tracer calls the thread_ functions as events arrive. */
#ifndef FNSTAT_COUNT_ENGINE_H
#define FNSTAT_COUNT_ENGINE_H

#include "base/base.h"
#include "binary/region.h"
#include "count/ledger.h"
#include "linux/perf.h"
#include "linux/space.h"
#include "linux/tracee.h"

struct thread;

typedef ARRAY(uint64_t) address_list;

/* ---- The catalog: the run's rows, and each image's probes, worked out once ---- */

enum { CATALOG_MOST_ROWS = 1 << 19 };

struct row {
    char *name;
    char *doubt;   /* why `calls` is only an estimate, or NULL */
    size_t region; /* that asked for it */
    bool is_found;
    bool has_uncounted_inheritors; /* a call has started threads or processes, without --inherit */
    bool has_lasting_inheritors;   /* with it, some have outlived their call */
    uint64_t calls_with_inheritors;
    bool doubts_events; /* the doubt is about the events too */
    bool is_resumed;    /* a coroutine, whose resumptions do not say which call they belong to */
};

struct catalog {
    struct region *const *regions;
    size_t region_count;
    bool *is_found;                   /* for each region */
    ARRAY(struct row) rows;           /* indexed by the ledgers' regions */
    struct map rows_by_name, entries; /* private */
    const struct image *first_executable;
    bool has_flaw; /* a region is in some image but could not be planned there */
    struct error flaw;
};

/* With no regions, there is one row for the whole program. */
void catalog_init(struct catalog *catalog, struct region *const *regions, size_t count,
                  const char *whole_program);
/* Keeps the first of the faults that do not end a run, to be reported after its result. */
void catalog_note_flaw(struct catalog *catalog, const struct error *flaw);
void catalog_free(struct catalog *catalog);

/* ---- A run ---- */

enum { COST_SAMPLES = 31 };

/* What one breakpoint stop adds to each column, by the latest empty intervals. */
struct stop_cost {
    /* After the counters' columns comes the time from resuming a thread to seeing it stop. */
    uint64_t samples[COUNTER_MOST_COLUMNS + 1][COST_SAMPLES];
    uint64_t usual[COUNTER_MOST_COLUMNS + 1];
    uint64_t sample_count, intervals_since_sample;
    uint64_t stalls_ns[COST_SAMPLES]; /* each sample's time on its CPU, if that was a hold-up */
    bool is_held_up;                  /* most of the samples were */
    uint64_t hold_up_ns; /* what the newest suggests that an interval has, beyond the usual cost */
};

struct finished_call {
    uint32_t row;
    pid_t tid;
    uint64_t number;
    enum ledger_ending ending;
    const uint64_t *columns;
    uint64_t ended_ns;
};

struct call_times {
    uint32_t row;
    pid_t pid, tid;
    enum ledger_ending ending;
    uint64_t began_ns, ended_ns;
};

struct run {
    /* A program starts under the first. Once its libraries are there, the second takes it over,
     * if there is one and it can. */
    const struct engine *engine, *faster_engine;
    void *faster_state;
    struct patcher_run *patcher;
    void *translations; /* the exact engine's */
    /* If set, it is asked for that engine once a program turns out to have fibers or goroutines. */
    bool (*offer_faster)(struct run *run, struct error *why);
    bool has_used_faster; /* for a program that has regions */
    bool wants_ticks;
    char *why_lost; /* some counts are not in the sums, so none can be given; or NULL */
    bool has_go;
    const char *lack;  /* what went uncounted; static, or NULL */
    const char *doubt; /* why all of them are only estimates; static, or NULL */
    const struct counter_plan *counters;
    /* The counters' columns; then one for the time that held-up stops are thought to have added,
     * one for what waiting on threads that we held may have, and a last one for the wall time that
     * was our own. */
    struct ledger_rules rules;
    unsigned hold_up_column;
    bool is_clock[COUNTER_MOST_COLUMNS], counts_stops[COUNTER_MOST_COLUMNS];
    bool is_group_time[LEDGER_MOST_COLUMNS];
    bool raw;
    bool inherits;                    /* a call counts the threads and processes that it starts */
    uint64_t last_starter;            /* without that, the innermost frame that last started one */
    struct map calls_with_inheritors; /* by the number in their accounts */
    uint64_t last_call_with_inheritors;
    uint64_t held_ns; /* for which we have held threads, since the others were last told */
    struct catalog catalog;
    struct image_cache image_cache;
    struct stop_cost cost;
    struct shared_memory call_numbers; /* the last one given, by row; if any are needed */

    void (*call_ended)(struct run *run, const struct finished_call *call); /* may be NULL */
    bool shows_calls_at_once;
    void (*call_timed)(struct run *run, const struct call_times *call); /* likewise */
    void (*thread_ended)(struct run *run, const struct thread *thread, const struct ledger *ledger);
};

/* Fills in the columns, from `counters`. */
void run_lay_out_columns(struct run *run);
/* Makes calls be numbered across threads. */
bool run_number_calls(struct run *run, struct error *err);
/* Keeps the first reason. */
void run_lose_counts(struct run *run, const char *format, ...) PRINTF_LIKE(2);
/* Marks the numbers as lower bounds. The first is kept. */
void run_note_lack(struct run *run, const char *what);
/* Whether programs get breakpoints at all. */
static inline bool run_has_probes(const struct run *run)
{
    return run->catalog.region_count || run->counters->is_exact;
}
void run_free(struct run *run);

/* A ledger in our own memory. With a thread, its calls are numbered and reported to the run. */
struct ledger *run_new_ledger(struct run *run, const struct thread *thread);
/* From one such ledger to an empty one. */
void run_copy_ledger(struct ledger *into, const struct ledger *from);
/* As ledger_import_stacks, for a table in our own memory. */
void run_end_stacks(struct ledger *into, const struct ledger_stacks *stacks);
void run_free_ledger(struct ledger *ledger);
bool run_check_ledger(const struct ledger *ledger, struct error *err);

/* What the threads that a call has started have counted so far. They count for it no longer. */
void run_count_inheritors(struct run *run, uint64_t number, uint64_t *columns);

/* ---- Sites ---- */

/* What a runtime does at a site, that we must know of. */
enum hook {
    HOOK_NONE,
    HOOK_LOADER,           /* the set of libraries is changing */
    HOOK_RESOLVER,         /* an ifunc is about to pick its implementation */
    HOOK_SYSCALL_FUNCTION, /* syscall(2), which may be about to make one of the calls below */
    HOOK_SIGNAL_CALL,      /* a system call that sets the signal mask or a handler */
    HOOK_SIGRETURN,
    HOOK_MAP,        /* mmap, mremap, clone or fork, which only the exact engine follows */
    HOOK_PROTECT,    /* mprotect, which may be about to make code writable */
    HOOK_CLONE,      /* in a sanitizer, which may be starting a task that cannot be traced */
    HOOK_PTRACE,     /* which the tracer acts on */
    HOOK_FILTER,     /* prctl or seccomp, which may be about to forbid other calls */
    HOOK_STACK_JUMP, /* a jump to another frame or stack, which `landing` and `jump` describe */
};

static inline bool hook_is_at_system_call(enum hook hook)
{
    return hook >= HOOK_SIGNAL_CALL && hook <= HOOK_FILTER;
}

/* An instruction at which we get control. A site outlives its breakpoint, as a thread may have
 * hit that just before it was lifted. */
struct site {
    uint64_t address;
    ARRAY(struct probe) probes; /* in the order that they fire */
    enum hook hook;
    struct value_location landing; /* the new rsp, or in Go the goroutine; see found_instruction */
    enum ledger_jump_kind jump;
    bool is_go;
    bool is_return_site;
    bool
        follows_return_site; /* it stands in for one just before it, which has no room for a jump */
    ARRAY(uint64_t) awaited; /* the frames that are to return here */
    uint64_t stub;           /* its probes' code and the instruction's copy, past any hook's code */
    uint64_t resume;         /* that copy alone */
    unsigned hits;           /* of its breakpoint, as the engine counts them */
    /* If a jump leads to its stub in place of a breakpoint: the instructions that it displaced. */
    struct address_range window;
    /* It has no room for a jump, so the stubs of instructions that lead to it go to its stub.
     * No window may ever cover it. */
    bool is_bypassed;
    /* It is no instruction but padding, with a jump to `stub` for a window that has room only for a
     * short jump. This is that window's start, or 0. */
    uint64_t trampoline_of;
    /* Its window has such a trampoline just after its own jump: that window's start and stub. */
    uint64_t guest, guest_stub;
    bool is_untried; /* for a jump, until its function first runs */
};
typedef ARRAY(struct site *) site_list;

static inline bool site_is_stack_jump(const struct site *site)
{
    return site->hook == HOOK_STACK_JUMP;
}

/* A call of Go's own switch is the scheduler's, and must open before the goroutine's calls do. */
static inline bool site_jumps_after_probes(const struct site *site)
{
    return site_is_stack_jump(site) && site->jump == LEDGER_GO_RUN;
}

/* The address that the landing's rsp is loaded from, if that is a fixed one; else 0. */
static inline uint64_t site_stack_slot(const struct site *site)
{
    return site->landing.base == ARCH_REGISTER_COUNT
               ? site->address + (uint64_t)(int64_t)site->landing.offset
               : 0;
}

/* A signal sent a thread back to a site whose probes had fired. They must not fire again. */
struct replay {
    uint64_t site, stack;
    uint64_t innermost; /* as the engine had it then */
};

struct ifunc {
    uint64_t resolver;
    uint32_t row;
};

/* An address space, with our sites in it. */
struct program {
    struct run *run;
    const struct engine *engine;
    void *state; /* the faster engine's */
    struct patcher_program *patcher;
    void *translations; /* the exact engine's */
    struct space *space;
    ARRAY(struct thread *) threads;
    struct map sites;                  /* by address: its own, which all return sites are */
    struct shared_sites *shared_sites; /* the rest, since a fork; or NULL */
    ARRAY(uint64_t) hooked;            /* the sites whose hooks are armed only on demand */
    unsigned wanted_hooks;             /* of those, as a set of bits */
    ARRAY(struct ifunc) ifuncs;        /* whose resolvers have yet to run */
    ARRAY(struct replay) replays;
    uint64_t loader_state; /* the address of r_debug.r_state, or 0 */
    bool is_loaded;
    bool has_started; /* the libraries that it starts with are there */
    bool has_chosen_engine;
    bool has_run_handler, may_be_in_handlers;
    bool must_be_left; /* probes would harm it from here on, so the tracer detaches from it */
    bool is_go;
    struct address_range go_runtime; /* its code that starts goroutines of its own */
    int32_t goroutine_slot; /* where a thread keeps its goroutine, from its fs base; 0 if unknown */
    struct ledger_stacks *stacks; /* in our memory, under an engine that keeps its ledgers there */
    ARRAY(void *) stack_records;  /* likewise */
};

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

struct thread {
    struct tracee tracee;
    struct process *process;
    /* By the program; a breakpoint makes the kernel forget that. The agent may keep it instead. */
    uint8_t trap_blocked;
    volatile uint8_t *shared_trap_blocked;
    uint64_t empty_trip;   /* code that stops as it has in this stop; 0 for a plain breakpoint */
    bool at_breakpoint;    /* in this stop, or at the agent's request */
    bool has_advanced;     /* in this stop, to get out of our code */
    bool is_stepping;      /* it is resumed for one step, after which the engine wants it */
    bool is_started;       /* the engine has it */
    bool is_forked;        /* and has yet to start */
    bool may_lack_patches; /* it was forked while its parent was being patched */
    uint64_t changes_seen; /* the space's, when it was last resumed */

    struct counters *counters; /* opened when it first enters a region */
    bool is_counting, is_in_interval;
    uint64_t debt[COUNTER_MOST_COLUMNS]; /* cost that an interval was too short to pay */
    uint64_t held_ns;                    /* its own part of the run's */
    uint64_t let_go_ns;
    uint64_t delayed_ns;         /* for which we have held other threads, during its interval */
    uint64_t excused_ns;         /* the part of that which it is sure to have waited for */
    pid_t starter;               /* the thread that started it, or 0 */
    struct inheritor *inheritor; /* NULL unless it counts for the calls that started it */
    void *state;                 /* the engine's */
};

static inline struct program *program_of(const struct thread *thread)
{
    return thread->process->program;
}

/* ---- An engine ---- Each callback gets a stopped thread. */

struct engine {
    const char *name;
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
    /* Brings the PC out of our code, if it is there. `has_faulted` is about the instruction at it.
     */
    bool (*move_out_of_stubs)(struct thread *thread, bool has_faulted, struct error *err);
    /* A number that stands for the thread's innermost open frame. */
    uint64_t (*innermost)(const struct thread *thread);
    /* Copies its ledger into an empty one, with the interval so far. It need only be off its CPU.
     */
    bool (*copy_ledger)(struct thread *thread, struct ledger *into);
    /* Sets `inheritors` in the account of a region that is open. */
    void (*note_inheritors)(struct thread *thread, uint32_t row, uint64_t call);
    /* Ends, in an empty ledger, the calls of the program's suspended stacks. */
    bool (*end_stacks)(struct thread *thread, struct ledger *into, struct error *err);
    /* We have held threads for `all_ns`, of which `others_ns` were not this one's. It may be
     * running. */
    void (*delay)(struct thread *thread, uint64_t others_ns, uint64_t all_ns);

    /* The rest are for an engine that has state in the target, and may be NULL. */

    /* Appends to a stub the code that stands for the site's hook. Without it, hooks are
     * breakpoints.
     */
    void (*emit_hook)(struct code_buffer *copy, const struct program *program,
                      const struct site *site);
    /* Whether the engine's code may have sent the signal that the thread is stopped for, in place
     * of a breakpoint. It then goes to hit_breakpoint. */
    bool (*is_asking)(const struct thread *thread);
    /* Readies a program, or a forked copy of one. If it fails, the program goes on under the first
     * engine, and `err` is the reason. No other thread of the program is running. */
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

/* Whether code other than what is loaded now could run in this program or one that it starts. */
bool program_can_load_more(const struct program *program);

/* ---- For engines ---- */

/* Makes a site that is shared with a fork the program's own. NULL if there is none. */
struct site *program_shared_site(const struct program *program, uint64_t address);

static inline struct site *program_site(const struct program *program, uint64_t address)
{
    struct site *site = map_get(&program->sites, address);

    return site || !program->shared_sites ? site : program_shared_site(program, address);
}

/* Makes each of them the program's own. */
struct map *program_all_sites(struct program *program);

/* The site at the address, made if need be. */
struct site *program_add_site(struct program *program, uint64_t address);
/* Arms or lifts the sites of a hook that is only needed at times. */
bool program_want_hook(struct thread *via, enum hook hook, bool wanted, struct error *err);
static inline bool program_wants_hook(const struct program *program, enum hook hook)
{
    return program->wanted_hooks & 1U << hook;
}

static inline bool site_is_needed(const struct program *program, const struct site *site)
{
    return site->probes.count || site->is_return_site ||
           (site->hook && program_wants_hook(program, site->hook));
}

/* A landing is among the site's probes, and no such hook. */
static inline bool site_has_hook_in_stub(const struct program *program, const struct site *site)
{
    return program->engine->emit_hook && site->hook && !site_is_stack_jump(site);
}

/* In one of its threads, or on a suspended stack. */
bool program_has_open_region(const struct program *program);
/* A thread that sleeps is not woken. One that runs is paused, and the tracer resumes it later. */
bool thread_find_off_cpu(struct thread *thread, uint64_t *pc, struct error *err);
/* Hands the finished ledger of a thread to the run. */
void thread_report(struct thread *thread, const struct ledger *ledger);

/* Puts the site's breakpoint in or takes it out, as its probes and hook need. */
bool site_update(struct thread *via, struct site *site, struct error *err);
/* The most that site_copy appends. */
size_t site_copy_size(const struct program *program, uint64_t address);
/* Appends the instruction at an address to a stub, with the probes of its site if it has one. */
bool site_copy(struct thread *via, struct code_buffer *copy, uint64_t address,
               struct instruction *moved, struct error *err);
/* For code_buffer.redirect: the stub of a site that is bypassed, or else the address. */
uint64_t site_past_breakpoint(const void *program, uint64_t address);
/* A stub for its own instruction alone. */
bool site_make_stub(struct thread *thread, struct site *site, struct error *err);
/* Sends a thread at the site to the copy of its instruction. */
bool site_step_over(struct thread *thread, struct site *site, bool is_replay, struct error *err);
/* Whether a breakpoint can safely go at this return address. */
bool site_can_be_at(const struct program *program, uint64_t address);
/* Moves a thread from a stub to the place that the PC map entry stands for. */
void site_leave_stub(struct thread *thread, const struct pc_map_entry *pc_entry);
/* That its first byte is the one in the file. */
bool site_check_code(const struct program *program, uint64_t address, struct error *err);

/* Whether the site's probes have already fired for this visit. It uses up the replay. */
bool site_is_replay(struct thread *thread, const struct site *site);
/* Brings the sites up to date with what is mapped, which the loader may not have announced. */
bool loading_refresh(struct thread *via, bool all_relocated, struct error *err);

/* The one that it is about to make, at a site's hook. `site` is NULL at any `syscall`. */
struct system_call thread_system_call(const struct thread *thread, const struct site *site);
/* The system call at `pc` has CLONE_UNTRACED. Such a task would die at its first probe, and may be
 * meant to trace the program itself. */
void program_leave_before_untraced_task(struct program *program, uint64_t pc);
/* Does what the tracer must at a site's hook. */
bool thread_run_hook(struct thread *thread, struct site *site, struct error *err);
/* At HOOK_SIGNAL_CALL and HOOK_SIGRETURN, after the repair. */
bool signals_at_system_call(struct thread *thread, struct system_call call, struct error *err);
/* Moves the thread's `trap_blocked` to memory that the agent has too, or with NULL back again. */
void signals_share_trap_blocked(struct thread *thread, volatile uint8_t *place);
uint64_t signals_whose_handlers_block_trap(const struct process *process);

/* Whether this machine can give a thread a CET shadow stack, and that a thread has none now. */
bool shadow_stacks_are_possible(void);
bool shadow_stack_check_absent(const struct thread *thread, struct error *why);

/* A stack address as the ledger knows it. Go moves its stacks, so there it is made of the
 * goroutine and the distance from the top of its stack. */
uint64_t frame_key(const struct thread *thread, const struct site *site, uint64_t address);
bool frame_of(const struct thread *thread, const struct site *site, struct value_location rule,
              uint64_t *key, struct error *err);
/* Ends the calls that are open as a thread ends. */
void frames_finish(const struct thread *thread, struct ledger *ledger);
/* What the thread is about to do at a landing hook. */
bool frames_jump_at(const struct thread *thread, const struct site *site, struct ledger_jump *jump,
                    struct error *err);
/* For a jump that the ledger cannot judge, from the registers that the program had there. */
bool frames_find_jump_outcome(struct thread *thread, const uint64_t registers[ARCH_REGISTER_COUNT],
                              struct ledger_jump jump, struct ledger_jump_outcome *landing,
                              struct error *err);

/* Switches the thread's counters on, if need be, and starts an interval. Now and then, at a
 * breakpoint, it first runs an empty one to see what a stop costs. */
bool interval_begin(struct thread *thread, struct error *err);
/* Stores the gain of each of the ledger's columns, less the cost of the stop. */
bool interval_end(struct thread *thread, uint64_t seen_ns, uint64_t *gains, struct error *err);
/* The gains so far, of an interval that goes on. They are 0 if it is in none. */
void interval_peek(const struct thread *thread, uint64_t *gains);
/* What this stop adds to a column. */
uint64_t interval_stop_cost(const struct thread *thread, unsigned column);
/* Whether that has been measured. */
bool interval_knows_cost(const struct run *run);
/* Counts a stop that begins no interval. True if the next interval would measure that cost again.
 */
bool interval_is_sample_due(struct run *run);
/* Closes the counters; the next interval opens them again. */
void interval_close(struct thread *thread);
bool interval_switch_off(struct thread *thread, struct error *err);

#endif
