/* What the jump engine's files share. */
#ifndef FNSTAT_COUNT_JUMP_PRIVATE_H
#define FNSTAT_COUNT_JUMP_PRIVATE_H

#include "count/jump.h"

enum { LONGEST_WINDOW = 64, SHORT_JUMP_BYTES = 2, ALIGNMENT_CHECK = 1 << 18 };

struct jump_run {
    struct agent_clock clock;
    bool has_events; /* other than time */
    bool can_map;
    bool may_stop_by_signal;
    struct shared_memory tracer; /* holds our thread id until we die */
    struct map images;           /* what survey.c knows of each */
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

struct jump_program {
    uint64_t agent;  /* the address of its code */
    uint64_t tracer; /* the address of the run's */
    bool stops_by_signal;
    address_ranges call_numbers; /* ever longer views of the run's; the last is the one to use */
    ARRAY(struct segment) segments;
    chunk_list spare;
    struct chunk watched; /* the agent's table of return addresses */
    size_t watched_count;
    chunk_list stacks;       /* the table of suspended stacks, and then its records; or empty */
    address_ranges stale;    /* the mapped counters of threads that have gone */
    struct sums first_calls; /* of functions that were waiting for one, by page */
    struct map resumptions;  /* PCs that a thread may come back to, so no jump may cover them */
};

struct jump_thread {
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

static inline struct jump_run *jump_run_of(const struct program *program)
{
    return program->run->faster_state;
}

static inline struct jump_program *jump_program_of(const struct program *program)
{
    return program->state;
}

static inline struct jump_thread *jump_thread_of(const struct thread *thread)
{
    return thread->state;
}

/* Read as a byte, since the target may have left any value there. */
static inline bool agent_is_in_interval(const struct jump_thread *state)
{
    return *(const volatile uint8_t *)&state->block->in_interval;
}

static inline const struct agent_header *agent_header(void)
{
    return (const struct agent_header *)agent_code;
}

static inline bool is_in_agent(const struct program *program, uint64_t pc)
{
    return pc - jump_program_of(program)->agent < (uint64_t)(agent_code_end - agent_code);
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
void pool_forget_watched(struct program *program, uint64_t address);
/* From the program's return sites. */
void pool_rewrite_watched(struct program *program);

/* ---- block.c: a thread's block, from its making to the reading of its ledger ---- */

bool block_start(struct thread *thread, struct error *err);
bool block_end(struct thread *thread, struct error *err);
bool block_give_memory(struct thread *thread, uint64_t size, struct error *err);
bool block_drain(struct thread *thread, struct error *err);
uint64_t block_innermost(const struct thread *thread);
bool block_copy_ledger(struct thread *thread, struct ledger *into);
void block_note_inheritors(struct thread *thread, uint32_t row, uint64_t call);
/* Whether an open frame may return to the address. */
bool block_may_return_to(const struct thread *thread, uint64_t address);
/* The address in a stub that the agent will return to. */
uint64_t block_return_address(const struct thread *thread);
/* The program's registers, while the thread is in the agent. */
void block_saved_registers(const struct thread *thread, uint64_t registers[ARCH_REGISTER_COUNT]);
bool block_fail_as_scribbled(const struct thread *thread, struct error *err);

/* ---- tracer.c: stopping for the tracer, and doing without one that has died ---- */

bool tracer_open(struct jump_run *state, const struct run *run, struct error *why);
/* For the thread's inferior calls. The agent must be in its program. */
void tracer_allow_recovery(struct thread *thread, bool allow);
/* Once for each program that is not forked. */
bool tracer_map(struct thread *via, struct error *err);
bool tracer_unmap(struct thread *via, struct error *err);
/* From now on, as the program uses SIGURG, or a seccomp filter may forbid sending it. */
void tracer_stop_by_breakpoint(struct program *program);
/* Tells the agent what the site's hook has changed. */
void tracer_after_hook(struct thread *thread, const struct site *site);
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
bool stacks_end(struct thread *thread, struct ledger *into, struct error *err);

/* ---- heat.c: where a thread's readings come from ---- */

/* At ASK_BEGIN_INTERVAL. */
bool heat_begin_interval(struct thread *thread, struct error *err);
void heat_note_cold_interval(struct thread *thread, const uint64_t *gains);
bool heat_make_cold(struct thread *thread, struct error *err);
bool heat_tick(struct thread *thread, struct error *err);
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
void readings_delay(struct thread *thread, uint64_t others_ns, uint64_t all_ns);
/* Takes back what was counted ahead of a thread that leaves translated code here. */
void readings_uncount(struct thread *thread, const struct pc_map_entry *pc_entry);

/* ---- host.c ---- */

bool host_survey(struct jump_run *run, bool needs_clock, struct error *why);
/* Gives the clock its rate, by the time since the survey. Starting a program has usually filled
 * that. */
void host_calibrate(struct agent_clock *clock);
/* Whether more threads have lately been ready to run than there are CPUs. */
bool host_is_crowded(struct jump_run *run);

/* ---- survey.c: facts about images ---- */

bool survey_uses_gs(struct jump_run *run, struct image *image);
/* The flow of the function around an address, or NULL. Valid until the next call. */
struct flow *survey_flow(struct jump_run *run, struct image *image, uint64_t address);
/* The same by the unwind tables alone, as debug data takes long to read. It lasts for the run. */
struct flow *survey_bare_flow(struct jump_run *run, struct image *image, uint64_t address);
/* Whether code outside that function may jump there. */
bool survey_is_jumped_to(struct jump_run *run, struct image *image, const struct flow *flow,
                         uint64_t address);
void survey_free(struct jump_run *run);

/* ---- window.c: which instructions a jump displaces ---- */

/* Whether the agent has anything to do at the site, and can do all of it. */
bool window_suits(const struct program *program, const struct site *site);
/* Whether a thread that has come to the window's last instruction can go back to its first. */
bool window_can_run_again(const struct program *program, struct address_range window);

struct window {
    struct address_range range; /* whole instructions; padding makes up the rest of a jump */
    uint64_t trampoline;        /* for a short jump, where it leads; 0 if no padding is in reach */
    bool is_short;
    bool is_guest; /* its trampoline is in another window */
};

/* Padding is scarce, so ask for a short jump only once the long ones nearby are in. If that has no
 * trampoline, `why_not` is set all the same. */
bool window_find(const struct program *program, const struct site *site, bool may_move_calls,
                 bool may_be_short, struct window *window, const char **why_not);

/* The first run of instructions above `after` that has room for two long jumps, of which a short
 * jump at `near` can reach the second. */
bool window_find_host(const struct program *program, uint64_t near, uint64_t after,
                      struct address_range *host);
/* The instruction that surely runs next, with nothing pushed and nothing stored; or 0. */
uint64_t window_next_instruction(const struct program *program, uint64_t address);
/* The instructions that fall or jump straight to the site. */
void window_list_feeders(const struct program *program, const struct site *site, address_list *out);

/* ---- steps.c: the calls of the agent in stubs ---- */

void steps_emit_probes(struct code_buffer *copy, const struct program *program,
                       const struct site *site, enum probe_moment moment);
/* Gives the next instruction a PC map entry, unless it has one. */
void steps_mark(struct code_buffer *copy, uint64_t source);
void steps_emit_hook(struct code_buffer *copy, const struct program *program,
                     const struct site *site);
bool steps_is_measured_entry(const struct program *program, uint64_t address);

/* ---- bystanders.c: the threads that a new jump could harm ---- */

/* No jump will cover this PC. */
void bystanders_note_resumption(struct program *program, uint64_t pc);
/* The same for wherever a thread that we have attached to may go back to. */
void bystanders_search_stack(struct program *program, const struct tracee *tracee);
/* Whether a thread is within the window, or in a stub that may jump back into it. */
bool bystander_is_in_the_way(const struct thread *thread, uint64_t pc, struct address_range window);
/* Whether no thread but `via` is. The window must start with a breakpoint. */
bool bystanders_are_clear(struct thread *via, struct address_range window);

/* Sends each other thread that stands at a trampoline to where that leads, so that it can go. */
bool bystanders_leave_trampoline(struct thread *via, uint64_t trampoline, uint64_t stub,
                                 struct error *err);

/* ---- patch.c: turning breakpoints into jumps and back ---- */

/* Empty if the address is in no window. */
struct address_range patch_window_around(const struct program *program, uint64_t address);
/* The stub that a thread at this PC is about to jump to, if it is in a trampoline; else the PC. */
uint64_t patch_past_trampoline(const struct program *program, uint64_t pc);
/* Whether a moved call can do no harm. */
bool patch_may_move_calls(const struct thread *via, const struct site *site);
/* If it cannot be done now, the site has its breakpoint and `why_not` is set. */
bool patch_promote(struct thread *via, struct site *site, bool may_be_short, const char **why_not,
                   struct error *err);
/* For a site that cannot have a jump: gives one to each of its feeders that can, and which then
 * goes straight to the site's stub. Its breakpoint stays, for any other way in. */
bool patch_bypass(struct thread *via, struct site *site, struct error *err);
/* Before a site's probes change: leaves it with a breakpoint, and no way to its old stub. */
bool patch_reset(struct thread *via, struct site *site, struct error *err);

/* ---- surface.c ---- */

bool surface_thread(struct thread *thread, bool has_faulted, struct error *err);
bool surface_take_fault(struct thread *thread, int *signal, struct error *err);

/* ---- sites.c: when a site gets its jump ---- */

/* Whether its process has a handler that blocks SIGTRAP, so that the end of each must be seen. */
bool sites_expect_sigreturn_hook(const struct thread *thread);
/* Follows thread_run_hook, whether a jump or a breakpoint has led there. */
bool sites_after_hook(struct thread *thread, const struct site *site, struct error *err);

/* The engine's callbacks of the same names. */
bool sites_arm(struct thread *thread, const site_list *sites, struct error *err);
bool sites_hit(struct thread *thread, struct site *site, bool is_replay, struct error *err);
bool sites_watch_return(struct thread *thread, uint64_t address, bool *has_probe,
                        struct error *err);

/* ---- requests.c: the agent's stops ---- */

/* Gives a thread the program's registers back, and sends it on from its call of the agent. */
void requests_leave_agent(struct thread *thread);
/* Whether a thread that is leaving the agent with this rsp was called by a stub, not by itself. */
bool requests_is_outermost(const struct thread *thread, uint64_t rsp);

/* The engine's callbacks of the same names. */
bool requests_is_asking(const struct thread *thread);
bool requests_owns_breakpoint(const struct thread *thread, uint64_t address);
bool requests_hit_breakpoint(struct thread *thread, struct error *err);

#endif
