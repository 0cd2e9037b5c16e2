/* A run: what all of its programs and threads share. */
#pragma once

#include "count/engine/catalog.h"
#include "count/engine/ops.h"
#include "count/engine/overhead.h"
#include "linux/space/shared_memory.h"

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

/* A program starts under the fallback. Once its libraries are there, the wanted engine takes it
 * over if it can. The two may be the same. */
struct run_engines {
    const struct engine *wanted, *fallback;
    void *state;            /* that of the agent's driver */
    struct map flow_caches; /* the patcher's, by image */
    void *translations;     /* the exact engine's */
    /* If set, it is asked for another engine once a program shows fibers or goroutines. */
    bool (*offer_faster)(struct run *run, struct error *why);
    bool has_used_wanted; /* for a program that has regions */
    bool wants_ticks;
};

/* What keeps all of the run's numbers from being trusted. */
struct run_caveats {
    char *why_lost;    /* some counts are not in the sums, so none can be given; or NULL */
    const char *lack;  /* what went uncounted; static, or NULL */
    const char *doubt; /* why they are only estimates; static, or NULL */
    bool has_go;
};

/* --inherit: a call counts the threads and processes that it starts. */
struct run_inheritance {
    bool is_on;
    uint64_t last_starter; /* without it, the innermost frame that last started one */
    struct map calls;      /* that have, by the number in their accounts */
    uint64_t last_call;
};

struct run_listener {
    void (*call_ended)(struct run *run, const struct finished_call *call); /* may be NULL */
    bool shows_calls_at_once;
    void (*call_timed)(struct run *run, const struct call_times *call); /* likewise */
    void (*thread_ended)(struct run *run, const struct thread *thread, const struct ledger *ledger);
};

struct run {
    struct run_engines engines;
    const struct counter_plan *counters;
    /* The counters' columns; then one for the time that stalls are thought to have added, one for
     * what waiting on threads that we held may have, and a last one for the wall time that was our
     * own. */
    struct ledger_rules rules;
    struct overhead overhead;
    struct catalog catalog;
    struct image_cache image_cache;
    struct shared_memory call_numbers; /* the last one given, by row; if any are needed */
    struct run_inheritance inheritance;
    struct run_caveats caveats;
    struct run_listener listener;
};

static inline unsigned run_stall_column(const struct run *run)
{
    return run->counters->column_count;
}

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
    return run->catalog.region_count || run->engines.wanted->counts_events;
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
void run_free_inheritance(struct run *run);
