/* What the exact engine's files share. */
#ifndef FNSTAT_COUNT_EXACT_PRIVATE_H
#define FNSTAT_COUNT_EXACT_PRIVATE_H

#include "count/exact.h"
#include "count/patcher.h"

/* An indirect jump goes by the low bits of its target to a chain of entries, each of which tests
 * for one address. */
enum { TABLE_SLOTS = 1 << 16, TABLE_BYTES = TABLE_SLOTS * sizeof(uint64_t) };
enum { CACHE_LINE = 64 };

/* A breakpoint in translated code. */
enum trapdoor_kind {
    TRAPDOOR_LINK,    /* a direct jump to code that is not translated yet */
    TRAPDOOR_SYSCALL, /* before a system call that we must know of */
    TRAPDOOR_HOOK,
    TRAPDOOR_REFUSAL, /* an instruction that cannot be translated */
};

struct trapdoor {
    uint64_t at, origin;
    uint64_t field; /* of the jump that leads to a link; at any other, where the thread goes on */
    enum trapdoor_kind kind;
};

/* Where a block can be entered. */
struct translation {
    uint64_t origin, start;
    uint64_t past_probes; /* for a thread that has fired them already */
};

/* What is to be filled in when code is loaded from a cache. */
enum fixup_kind {
    FIXUP_DISTANCE, /* from the field to `target` in the image */
    FIXUP_ADDRESS,  /* of `target` in the image */
    FIXUP_DISPATCH, /* through the table */
    FIXUP_ENTRY,    /* of a chain, for `target` in the image */
    FIXUP_LINK,     /* a jump to `target` in the cache; out of reach, it keeps its trapdoor */
};

struct fixup {
    uint64_t at, target;
    enum fixup_kind kind;
};

/* A code cache: all that has been translated of one image with one set of sites, in any process of
 * the run. It only grows. Its addresses are offsets in `code`, and the image's own. */
struct cache {
    uint64_t version;
    struct cache *older; /* of the same image */
    ARRAY(uint8_t) code;
    ARRAY(struct fixup) fixups;        /* in the order that they were made */
    ARRAY(struct pc_map_entry) pc_map; /* by offset */
    ARRAY(struct trapdoor) doors;      /* likewise */
    ARRAY(struct translation) blocks;
    struct map block_indexes; /* by origin */
    struct map entries;       /* the index of each one's fixup, by origin */
    struct map linked;        /* the fields that were linked after they were made */
};

/* A part of a cache, where a program has it. */
struct extent {
    uint64_t address, offset, size;
    struct cache *cache;
    uint64_t bias;
};
typedef ARRAY(struct extent) extent_list;

static inline uint64_t extent_offset(const struct extent *extent, uint64_t address)
{
    return address - extent->address + extent->offset;
}

/* How much of its cache a module of a program has. */
struct placement {
    const struct image *image;
    struct address_range range;
    uint64_t bias;
    uint64_t sites_hash; /* of each change to the module's sites */
    struct cache *cache; /* NULL until it is needed */
    size_t size, fixup_count;
    extent_list extents; /* by offset */
};

struct exact_program {
    uint64_t table;
    uint64_t chain_end, miss; /* the code that ends every chain, and its breakpoint */
    struct map placements;    /* by the start of the module */
    extent_list extents;      /* by address, with those of caches that are no longer the module's */
    struct map returns;       /* the return addresses that have a probe */
    struct map approached;    /* the addresses that have an entry which is in no cache */
    address_ranges remapped;  /* code that has been mapped over, and is not known to be the same */
    struct pc_map_entry pc_entry; /* the last that was looked up */
};

struct exact_run {
    struct map caches; /* the newest of each image */
};

static inline struct exact_run *exact_run_of(const struct run *run)
{
    return run->engines.translations;
}

static inline struct exact_program *exact_program_of(const struct program *program)
{
    return program->translations;
}

/* Whether a region may open there, so that native code must go to the translation. */
static inline bool may_open_at(const struct site *site)
{
    return site->probes.count ||
           (site_is_stack_jump(site) && site->jump.kind != LEDGER_BY_UNWINDER &&
            site->jump.kind != LEDGER_GO_START);
}

/* ---- emit.c: pieces of translated code ---- None changes a flag, unless it is told it may. */

/* Returns the address of its 32-bit field, which lies within one cache line. `condition` may be
 * ARCH_NO_CONDITION. */
uint64_t emit_open_jump(struct code_buffer *copy, int condition);
/* A breakpoint, whose address it returns. What follows is run instead once the tracer has died. */
uint64_t emit_trapdoor(struct code_buffer *copy, bool may_change_rcx);
void emit_count(struct code_buffer *copy, unsigned instructions, bool ends_in_branch,
                bool may_change_flags);
/* Saves rax and rcx in the thread's block. */
void emit_borrow(struct code_buffer *copy);
/* The same, and loads rax with an address in the original code. */
void emit_target(struct code_buffer *copy, uint64_t address);
/* With those borrowed, and the original target in rax. */
void emit_dispatch(struct code_buffer *copy, uint64_t table);
/* Likewise, but it goes to that target itself. */
void emit_jump_to_target(struct code_buffer *copy);
void emit_fill_dispatch(uint8_t *code, uint64_t table);
/* An entry of a chain. It falls through, with the registers given back, if the target is its own.
 * With 0 for `next_entry`, it is left to be filled in. */
void emit_entry(struct code_buffer *copy, uint64_t address, uint64_t next_entry);
/* For one that will be at `entry` in the program. */
void emit_fill_entry(uint8_t *code, uint64_t entry, uint64_t address, uint64_t next_entry);
/* What follows is run only if no region is open; emit_end_closed takes the result. */
uint64_t emit_if_closed(struct code_buffer *copy);
void emit_end_closed(struct code_buffer *copy, uint64_t field);
/* What follows is run only before the system calls that we follow. Returns the field of the jump
 * that the others take. */
uint64_t emit_system_call_check(struct code_buffer *copy);

/* ---- table.c ---- */

/* Changes to the table, which no thread sees until they are committed. Start with only `via`. */
struct table_edit {
    struct thread *via;
    struct map pages;
};

bool table_open(struct thread *via, struct error *err);
bool table_reset(struct thread *via, struct error *err);
/* Makes `entry` the first of an address's chain, and returns the one that was. */
uint64_t table_exchange(struct table_edit *edit, uint64_t address, uint64_t entry);
/* Passes `ok` through, having made the changes if it is true. */
bool table_commit(struct table_edit *edit, bool ok, struct error *err);

/* ---- cache.c ---- */

struct cache *cache_open(struct exact_run *run, const struct image *image, uint64_t version);
void cache_free_all(struct exact_run *run);
/* Each may return NULL. The result is valid until the cache grows. */
const struct translation *cache_block(const struct cache *cache, uint64_t origin);
const struct trapdoor *cache_door(const struct cache *cache, uint64_t offset);
const struct pc_map_entry *cache_pc_entry(const struct cache *cache, uint64_t offset);
/* Has the jump of a link go straight to its target, wherever the cache is loaded from now on. */
void cache_link(struct cache *cache, const struct trapdoor *door);

/* ---- placement.c: which cache each module of a program uses ---- */

/* It has a cache. */
struct placement *placement_of(struct program *program, const struct module *module);
/* Whether the program has loaded an entry for the address from a cache. */
bool placement_has_entry(struct program *program, uint64_t address);
/* Takes these new or changed sites, and any change to the modules, into account. */
bool placements_update(struct thread *via, const site_list *sites, struct error *err);
void placements_copy(const struct exact_program *from, struct exact_program *to);
/* Forgets all that the program had loaded. No thread may be in it. */
void placements_empty(struct exact_program *state);
void placements_free(struct exact_program *state);

/* ---- load.c: copying a cache into a program ---- */

/* The module that translations of this one are put near. */
const struct module *load_neighbour(const struct space *space, const struct module *module);
/* Gives the program what it lacks of the module's cache. */
bool load_cache(struct thread *via, const struct module *module, struct error *err);
/* The same, where that is the work of other processes, which saw only their own code. */
bool load_catch_up(struct thread *via, const struct module *module, struct error *err);
/* For every module, as far as that can be done. */
void load_catch_up_all(struct thread *via);
/* The address of something that has been loaded. */
uint64_t load_address(const struct placement *placement, uint64_t offset);
/* NULL if the address is not in translated code. */
const struct extent *load_extent_at(const struct exact_program *state, uint64_t address);
/* For space.find_pc_entry. */
const struct pc_map_entry *load_pc_entry(void *state, uint64_t pc);

/* ---- translate.c ---- */

/* Translates all that can be reached from an address within its function, unless that is done.
 * The address must be in a module. */
bool translate(struct thread *via, uint64_t address, struct translation *out, struct error *err);
/* Makes indirect jumps find an address that has been translated. */
bool translate_entry(struct thread *via, uint64_t address, struct error *err);

/* ---- approach.c: ways into translated code that are one program's own ---- */

/* Code that applies one step, goes on natively at the address if no region is then open, and
 * otherwise in its translation. With no step it only does the latter. With `is_entry`, an entry of
 * the address's chain comes before `start`. */
bool approach_make(struct thread *via, uint64_t address, const struct agent_step *step,
                   bool is_entry, uint64_t *start, struct error *err);
/* Sends returns to the address through a probe, which is at `start`. */
bool approach_watch_return(struct thread *via, uint64_t address, uint64_t *start,
                           struct error *err);

/* ---- route.c ---- */

/* The translation of an address, or why there can be none. */
bool route_find(struct thread *via, uint64_t address, struct translation *out, struct error *why);
/* Sends the thread to the translation of an address, or else to the address itself. */
bool route_to(struct thread *thread, uint64_t address, bool is_past_probes, bool *is_translated,
              struct error *err);
/* The program is to go on by itself. */
bool route_lose_counts(struct thread *thread, const struct error *why, struct error *err);
/* The same, from an original address. */
bool route_give_up(struct thread *thread, uint64_t address, const struct error *why,
                   struct error *err);

/* ---- syscalls.c ---- */

/* The thread is about to make the system call at `origin`, in a translation or at a hook. False if
 * the program cannot be counted beyond it. */
bool syscalls_follow(struct thread *thread, uint64_t origin, struct error *why);

/* ---- remap.c: system calls that replace code ---- */

/* That the system call which the thread is about to make can be followed. If its outcome must be
 * seen, the thread is set to step. */
bool remap_before_call(struct thread *thread, struct error *why);
bool remap_after_call(struct thread *thread, struct error *err);
/* That the code at an address, if it has been mapped over, is as it was and will stay so. */
bool remap_check(struct thread *via, uint64_t address, struct error *why);
/* The part of a range, around the address, that has not been mapped over. */
struct address_range remap_avoid(const struct exact_program *state, struct address_range range,
                                 uint64_t address);
/* Before the program is left: takes out the patches that only a copy of its code still has. */
void remap_remove_stale_patches(struct thread *via);

/* ---- doors.c ---- The engine's callbacks of the same names. */

bool doors_owns_breakpoint(const struct thread *thread, uint64_t address);
bool doors_hit_breakpoint(struct thread *thread, struct error *err);

#endif
