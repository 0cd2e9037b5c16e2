/* A program: an address space with our sites in it. Threads share one, and a fork copies it. */
#pragma once

#include "count/engine/run.h"
#include "linux/space/inferior_calls.h"

/* A signal sent a thread back to a site whose probes had fired. They must not fire again. */
struct replay {
    uint64_t site, stack;
    uint64_t innermost; /* as the engine had it then */
};

struct ifunc {
    uint64_t resolver;
    uint32_t row;
};

struct site_table {
    struct map own;              /* by address; all return sites are here */
    struct shared_sites *shared; /* the rest, since a fork; or NULL */
    ARRAY(uint64_t) on_demand;   /* those whose hooks are armed only at times */
    unsigned wanted_hooks;       /* as a set of bits */
    ARRAY(struct replay) replays;
};

/* How far the program has got with loading its code. */
struct program_loading {
    bool has_begun;     /* we have read its first modules */
    bool has_libraries; /* those that it starts with */
    bool has_chosen_engine;
    uint64_t loader_state;      /* the address of r_debug.r_state, or 0 */
    ARRAY(struct ifunc) ifuncs; /* whose resolvers have yet to run */
};

struct go_runtime {
    bool is_present;
    struct address_range code; /* that starts goroutines of its own */
    int32_t goroutine_slot; /* where a thread keeps its goroutine, from its thread pointer; or 0 */
};

struct program {
    struct run *run;
    struct space *space;
    ARRAY(struct thread *) threads;
    const struct engine *engine;
    void *state; /* that of the agent's driver */
    struct patcher_program *patcher;
    void *translations; /* the exact engine's */
    struct site_table sites;
    struct program_loading loading;
    struct go_runtime go;
    bool has_run_handler, may_be_in_handlers;
    bool must_be_left; /* probes would harm it from here on, so the tracer detaches from it */
    struct ledger_stacks *stacks; /* in our memory, under an engine that keeps its ledgers there */
    ARRAY(void *) stack_records;  /* likewise */
};

struct program *program_new(struct run *run, struct space *space);
struct program *program_fork(struct program *parent, pid_t child, struct error *err);
void program_free(struct program *program);
/* Reports code that the program has changed in ways that we do not follow. */
void program_check_code(const struct program *program);
void program_forget(struct program *program, struct address_range range);

/* Pointers to the parent's sites do not outlast this. */
void site_table_fork(struct program *parent, struct program *child);
void site_table_free(struct program *program);

/* Whether code other than what is loaded now could run in this program or one that it starts. */
bool program_can_load_more(const struct program *program);

/* Makes a site that is shared with a fork the program's own. NULL if there is none. */
struct site *program_shared_site(const struct program *program, uint64_t address);

static inline struct site *program_site(const struct program *program, uint64_t address)
{
    struct site *site = map_get(&program->sites.own, address);

    return site || !program->sites.shared ? site : program_shared_site(program, address);
}

/* Makes each of them the program's own. */
struct map *program_all_sites(struct program *program);

/* The site at the address, made if need be. */
struct site *program_add_site(struct program *program, uint64_t address);
/* Arms or lifts the sites of a hook that is only needed at times. */
bool program_want_hook(struct thread *via, enum hook hook, bool wanted, struct error *err);
static inline bool program_wants_hook(const struct program *program, enum hook hook)
{
    return program->sites.wanted_hooks & 1U << hook;
}

static inline bool site_is_needed(const struct program *program, const struct site *site)
{
    return site->probes.count || site->is_return_site ||
           (site->hook && program_wants_hook(program, site->hook));
}

/* A stack jump needs no code of its own, as it is among the site's actions. */
static inline bool site_has_hook_in_stub(const struct program *program, const struct site *site)
{
    return program->engine->emit_hook && site->hook && !site_is_stack_jump(site);
}

/* In one of its threads, or on a suspended stack. */
bool program_has_open_region(const struct program *program);
/* Brings the sites up to date with what is mapped, which the loader may not have announced. */
bool loading_refresh(struct thread *via, bool all_relocated, struct error *err);
/* The system call at `pc` has CLONE_UNTRACED. Such a task would die at its first probe, and may be
 * meant to trace the program itself. */
void program_leave_before_untraced_task(struct program *program, uint64_t pc);
