/* What the jump engine's files share. */
#ifndef FNSTAT_COUNT_AGENT_DRIVER_PRIVATE_H
#define FNSTAT_COUNT_AGENT_DRIVER_PRIVATE_H

#include "count/agent_driver.h"

enum { ALIGNMENT_CHECK = 1 << 18 };

struct driver_run {
    const struct driver_options *options;
    struct agent_clock clock;
    bool has_events; /* other than time */
    bool can_map;
    bool may_stop_by_signal;
    struct shared_memory tracer; /* holds our thread id until we die */
    struct map checked_images;   /* those that leave the gs base alone */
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
    struct agent_thread_state *block; /* the target can write it, so nothing in it is trusted */
    uint64_t block_address;
    chunk_list chunks;
    struct chunk records;
    bool is_scribbled;
    bool checks_alignment;     /* that flag of the program's is off until the agent returns */
    bool has_unblocked_sigurg; /* to stop, though the program has it blocked */

    /* Our own copy of its meter, with the pages at our addresses. */
    struct meter meter;
    mapped_counter_list mapped_counters;
    uint64_t *mapped_counter_addresses;
    bool is_cold, has_no_clock;
    bool wants_intervals; /* it has entered a region */
    bool must_stay_cold, should_cool;
    unsigned cold_intervals; /* since it was last decided whether to mapped counter */
    uint64_t sampled_events; /* likewise; or, while it is hot, as of the last tick */
    uint64_t probes_at_tick;

    uint64_t stopped_ns;       /* 0 while it runs */
    uint64_t left_cpu_ns;      /* for this stop, by its switch records; or 0 */
    bool is_at_hot_breakpoint; /* in this stop */
    bool is_ending_interval;   /* in this stop, having read the clock */
    uint64_t at_stop[LEDGER_MOST_COLUMNS];

    /* The agent's interval as we have read it, if it began cold: a part ends at each stop. */
    struct {
        bool is_open;
        unsigned parts;
        uint64_t gains[LEDGER_MOST_COLUMNS];
    } cold_interval;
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

/* Read as a byte, since the target may have left any value there. */
static inline bool agent_is_in_interval(const struct driver_thread *state)
{
    return *(const volatile uint8_t *)&state->block->in_interval;
}

static inline const struct agent_header *agent_header(void)
{
    return (const struct agent_header *)agent_code;
}

static inline bool is_in_agent(const struct program *program, uint64_t pc)
{
    return pc - driver_program_of(program)->agent < (uint64_t)(agent_code_end - agent_code);
}

/* ---- pool.c: shared memory, and the table of return addresses in it ---- */

bool pool_open(struct thread *via, struct error *err);
/* Maps as much of the run's call numbers as the rows so far need. */
bool pool_cover_rows(struct thread *via, struct error *err);
/* Their address, or 0. */
uint64_t pool_call_numbers(const struct program *program);
/* At least `size` zeroed bytes. */
bool pool_take(struct thread *via, size_t size, struct chunk *chunk, struct error *err);
void pool_give_back(struct program *program, chunk_list *chunks);
/* Copies from an address of the target's, if all of that is in one of the chunks. */
bool pool_read(const chunk_list *chunks, uint64_t address, void *bytes, size_t size);
/* Our own address for the same, or NULL. */
void *pool_find(const chunk_list *chunks, uint64_t address, size_t size);

/* For importing what lies at an address in some chunks. */
struct pool_source {
    struct ledger_source source;
    const chunk_list *chunks;
};

struct pool_source pool_source(const struct program *program, const chunk_list *chunks,
                               uint64_t address);
bool pool_map(struct thread *via, struct space_file *files, size_t count, struct error *err);
bool pool_unmap_all(struct thread *via, struct error *err);
void pool_close(struct program *program);
void pool_note_watched(struct program *program, uint64_t address, bool has_probe);

/* ---- block.c: a thread's block, from its making to the reading of its ledger ---- */

bool block_start(struct thread *thread, struct error *err);
bool block_end(struct thread *thread, struct error *err);
bool block_give_memory(struct thread *thread, uint64_t size, struct error *err);
bool block_drain(struct thread *thread, struct error *err);
/* The address in a stub that the agent will return to. */
uint64_t block_return_address(const struct thread *thread);
/* The program's registers, while the thread is in the agent. */
void block_saved_registers(const struct thread *thread, uint64_t registers[ARCH_REGISTER_COUNT]);

/* ---- tracer.c: stopping for the tracer, and doing without one that has died ---- */

bool tracer_open(struct driver_run *state, const struct run *run, struct error *why);
/* For the thread's inferior calls. The agent must be in its program. */
void tracer_allow_recovery(struct thread *thread, bool allow);
/* Once for each program that is not forked. */
bool tracer_map(struct thread *via, struct error *err);
bool tracer_unmap(struct thread *via, struct error *err);
/* Once it has its block. */
void tracer_start_thread(struct thread *thread);
/* At a request for which the agent has unblocked it, and then as the thread goes on. */
bool tracer_block_sigurg_again(struct thread *thread, struct error *err);
void tracer_pass_on_sigurg(struct thread *thread);
/* At a stop that is not the agent's own. */
void tracer_check_for_sigurg(struct thread *thread);

/* ---- check.c: what a stub makes sure of before it calls the agent ---- */

/* The start of the one that a PC is in, which has its only PC map entry; or 0. */
uint64_t check_around(const struct space *space, uint64_t pc);
/* Whether a thread at the PC is about to call the agent, unless it faults first. */
bool check_leads_to_agent(const struct program *program, uint64_t pc);
/* Sets `signal` to 0 if the fault is in one. */
bool check_take_fault(struct thread *thread, int *signal, struct error *err);

/* ---- stacks.c: the memory in which the agent keeps suspended stacks' calls ---- */

/* Our view of the table, or NULL if there is none yet. The target can write it. */
struct ledger_stacks *stacks_of(const struct program *program);
bool stacks_give_memory(struct thread *thread, uint64_t size, uint64_t *address, struct error *err);

/* ---- heat.c: where a thread's readings come from ---- */

/* At ASK_BEGIN_INTERVAL. */
bool heat_begin_interval(struct thread *thread, struct error *err);
void heat_note_cold_interval(struct thread *thread, const uint64_t *gains);
bool heat_make_cold(struct thread *thread, struct error *err);
bool heat_end(struct thread *thread, struct error *err);

/* ---- readings.c: keeping our stops out of them ---- */

void readings_start(struct thread *thread);
bool readings_stopped(struct thread *thread, uint64_t seen_ns, struct error *err);
bool readings_resuming(struct thread *thread, struct error *err);
bool readings_lose_clock(struct thread *thread, struct error *err);
/* For a cold thread's agent, which has timed the interval itself by its end. */
void readings_begin_interval(struct thread *thread);
void readings_end_interval(struct thread *thread, uint64_t wall_ns);
/* What the thread has gained since the agent last marked the meter. */
void readings_last_interval(struct thread *thread, uint64_t *gains);
/* The same for a thread that is off its CPU, and will go on. */
void readings_peek(const struct thread *thread, uint64_t *gains);

/* ---- host.c ---- */

bool host_survey(struct driver_run *run, bool needs_clock, struct error *why);
/* Gives the clock its rate, by the time since the survey. Starting a program has usually filled
 * that. */
void host_calibrate(struct agent_clock *clock);
/* Whether more threads have lately been ready to run than there are CPUs. */
bool host_is_crowded(struct driver_run *run);

/* ---- steps.c: the calls of the agent in stubs ---- */

/* Gives the next instruction a PC map entry, unless it has one. */
void steps_mark(struct code_buffer *copy, uint64_t source);
bool steps_is_measured_entry(const struct program *program, uint64_t address);

/* ---- requests.c: the agent's stops ---- */

/* Gives a thread the program's registers back, and sends it on from its call of the agent. */
void requests_leave_agent(struct thread *thread);
/* Whether a thread that is leaving the agent with this rsp was called by a stub, not by itself. */
bool requests_is_outermost(const struct thread *thread, uint64_t rsp);

#endif
