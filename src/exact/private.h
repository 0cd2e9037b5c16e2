/* What the exact engine's files share. */
#ifndef FNSTAT_EXACT_PRIVATE_H
#define FNSTAT_EXACT_PRIVATE_H

#include "exact.h"
#include "jump.h"

/* An indirect jump goes by the low bits of its target to a chain of entries, each of which tests
 * for one address. The table lies low, so that an instruction can index it with no base. */
enum { TABLE_SLOTS = 1 << 16, TABLE_BYTES = TABLE_SLOTS * sizeof(uint64_t) };

/* A breakpoint in translated code. */
enum trapdoor_kind {
    TRAPDOOR_LINK,    /* a direct jump to code that is not translated yet */
    TRAPDOOR_SYSCALL, /* before a system call that we must know of */
    TRAPDOOR_HOOK,
    TRAPDOOR_REFUSAL, /* an instruction that cannot be translated */
};

struct trapdoor {
    enum trapdoor_kind kind;
    uint64_t origin;
    uint64_t field; /* of the jump that leads to a link */
};

/* Where a block can be entered. */
struct translation {
    uint64_t start;
    uint64_t past_probes; /* for a thread that has fired them already */
};

struct exact_program {
    uint64_t table;
    uint64_t miss;      /* the breakpoint that ends every chain */
    bool has_unloaded;  /* a module, whose blocks are still here */
    struct map heads;   /* by slot: the first entry of its chain, as a struct translation */
    struct map blocks;  /* struct translation, by original address */
    struct map doors;   /* struct trapdoor, by its address */
    struct map returns; /* the return addresses that have a probe */
};

static inline struct exact_program *exact_program_of(const struct program *program)
{
    return program->translations;
}

/* Whether a region may open there, so that native code must go to the translation. */
static inline bool may_open_at(const struct site *site)
{
    return site->probes.count || (site_is_landing(site) && site->jump != LEDGER_BY_UNWINDER &&
                                  site->jump != LEDGER_GO_START);
}

/* ---- emit.c: pieces of translated code ---- None changes a flag, unless it is told it may. */

/* Returns the address of its 32-bit field, which lies within one cache line. `condition` may be
 * X86_NO_CONDITION. */
uint64_t emit_open_jump(struct x86_copy *copy, int condition);
/* Returns its address. */
uint64_t emit_breakpoint(struct x86_copy *copy);
void emit_count(struct x86_copy *copy, unsigned instructions, bool ends_in_branch,
                bool may_change_flags);
/* Saves rax and rcx in the thread's block. */
void emit_borrow(struct x86_copy *copy);
/* With those borrowed, and the original target in rax. */
void emit_dispatch(struct x86_copy *copy, uint64_t table);
void emit_dispatch_to(struct x86_copy *copy, uint64_t table, uint64_t address);
/* An entry of a chain. It falls through, with the registers given back, if the target is its own.
 */
void emit_entry(struct x86_copy *copy, uint64_t address, uint64_t next_entry);
/* What follows is run only if no region is open; emit_end_closed takes the result. */
uint64_t emit_if_closed(struct x86_copy *copy);
void emit_end_closed(struct x86_copy *copy, uint64_t field);
/* Returns the address of the breakpoint that it stops at, for the system calls that we follow. */
uint64_t emit_system_call_check(struct x86_copy *copy);

/* ---- table.c ---- */

bool table_open(struct thread *via, struct error *err);
/* Forgets every translation. No thread may be in one. */
bool table_reset(struct thread *via, struct error *err);
void table_free(struct exact_program *state);
uint64_t table_chain(const struct exact_program *state, uint64_t address);
/* In our books alone; table_publish makes it so in the target, once the entry is there. */
void table_set_chain(struct exact_program *state, uint64_t address, uint64_t entry);
bool table_publish(struct thread *via, uint64_t address, struct error *err);
void table_add_door(struct exact_program *state, uint64_t address, struct trapdoor door);
/* Drops the blocks of modules that have gone, and empties the table, which fills again by itself.
 */
bool table_forget(struct thread *via, struct error *err);

/* ---- translate.c ---- */

/* Translates all that can be reached from an address within its function, unless that is done.
 * The address must be in a module. */
const struct translation *translate(struct thread *via, uint64_t address, struct error *err);
/* Code that applies one step, goes on natively at the address if no region is then open, and
 * otherwise in its translation. With no step it only does the latter. With `is_entry` it joins the
 * address's chain. */
bool translate_approach(struct thread *via, uint64_t address, const struct agent_step *step,
                        bool is_entry, uint64_t *start, struct error *err);

/* ---- route.c ---- */

/* Sends the thread to the translation of an address. `found` is NULL if it was sent to the address
 * itself instead. */
bool route_to(struct thread *thread, uint64_t address, bool is_past_probes,
              const struct translation **found, struct error *err);
/* The program goes on by itself from an original address. */
bool route_give_up(struct thread *thread, uint64_t address, const struct error *why,
                   struct error *err);
/* That the system call which the thread is about to make leaves the translations good. */
bool route_check_protection(const struct thread *thread, struct error *why);
/* Sends returns to the address through a probe. */
bool route_watch_return(struct thread *thread, uint64_t address, struct error *err);
/* After the loader's hook. */
bool route_forget_unloaded(struct thread *thread, struct error *err);

/* ---- doors.c ---- The engine's callbacks of the same names. */

bool doors_owns_breakpoint(const struct thread *thread, uint64_t address);
bool doors_hit_breakpoint(struct thread *thread, struct error *err);

#endif
