/* The driver's own state, for a run, a program and a thread. */
#pragma once

#include "arch/agent_call.h"
#include "count/agent_driver.h"

struct driver_run {
    struct agent_clock clock;
    bool has_events; /* other than time */
    bool can_map;
    bool may_stop_by_signal;
    struct shared_memory tracer; /* holds our thread id until we die */
    struct map checked_images;   /* those that leave the register for the thread's state alone */
    uint64_t probes, trapped_probes;
    bool is_crowded;
    uint64_t looked_at_load_ns;
};

/* Memory that both we and the target have mapped. */
struct segment {
    struct shared_memory memory;
    uint64_t address; /* in the target */
    size_t used;
};

struct chunk {
    uint64_t address;
    void *bytes;
    size_t size;
};
typedef ARRAY(struct chunk) chunk_list;

struct driver_program {
    uint64_t agent;  /* the address of its code */
    uint64_t tracer; /* the address of the run's */
    bool stops_by_signal;
    address_ranges call_numbers; /* ever longer views of the run's; the last is the one to use */
    ARRAY(struct segment) segments;
    chunk_list spare;
    struct chunk watched; /* the agent's table of return addresses */
    size_t watched_count;
    chunk_list stacks;    /* the table of suspended stacks, and then its records; or empty */
    address_ranges stale; /* the mapped counters of threads that have gone */
};

struct driver_thread {
    struct agent_thread_state *shared; /* the target can write it, so nothing in it is trusted */
    uint64_t address;
    chunk_list chunks;
    struct chunk records;
    bool is_overwritten;
    bool checks_alignment;     /* that flag of the program's is off until the agent returns */
    bool has_unblocked_sigurg; /* to stop, though the program has it blocked */

    /* Our own copy of its reader, with the pages at our addresses. */
    struct counter_reader reader;
    mapped_counter_list mapped_counters;
    address_ranges mappings; /* of those, in the target */
    bool tracer_reads, has_no_clock;
    bool wants_intervals; /* it has entered a region */
    bool cannot_map, should_take_over;
    unsigned intervals_read; /* since it was last decided who reads */
    uint64_t sampled_events; /* likewise; or, while it reads for itself, as of the last tick */
    uint64_t probes_at_tick;

    uint64_t stopped_ns;            /* 0 while it runs */
    uint64_t left_cpu_ns;           /* for this stop, by its switch records; or 0 */
    bool is_at_frequent_breakpoint; /* in this stop */
    bool is_ending_interval;        /* in this stop, having read the clock */
    uint64_t at_stop[LEDGER_MOST_COLUMNS];

    /* The agent's interval as we have read it, if we read the counters as it began: a part ends at
     * each stop. */
    struct {
        bool is_open;
        unsigned parts;
        uint64_t gains[LEDGER_MOST_COLUMNS];
    } read_interval;
};

static inline struct driver_run *driver_run_of(const struct program *program)
{
    return program->run->engines.state;
}

static inline struct driver_program *driver_program_of(const struct program *program)
{
    return program->state;
}

static inline struct driver_thread *driver_thread_of(const struct thread *thread)
{
    return thread->state;
}

static inline bool finds_its_state(const struct thread *thread)
{
    return regs_thread_state(&thread->tracee.regs) == driver_thread_of(thread)->address;
}

static inline const void *agent_stack_top(const struct thread *thread)
{
    return driver_thread_of(thread)->shared->stack + AGENT_STACK_BYTES;
}

/* Read as a byte, since the target may have left any value there. */
static inline bool agent_is_in_interval(const struct driver_thread *state)
{
    return *(const volatile uint8_t *)&state->shared->own.in_interval;
}

static inline bool is_in_agent(const struct program *program, uint64_t pc)
{
    return pc - driver_program_of(program)->agent < (uint64_t)(agent_code_end - agent_code);
}

/* Where the target has a member of a thread's state. */
#define ADDRESS_OF(state, member) ((state)->address + offsetof(struct agent_thread_state, member))

/* Our view of the table of suspended stacks, or NULL. The target can write it. */
static inline struct ledger_stacks *stacks_of(const struct program *program)
{
    const chunk_list *chunks = &driver_program_of(program)->stacks;

    return chunks->count ? chunks->items[0].bytes : NULL;
}
