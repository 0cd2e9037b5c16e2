/* What the exact engine keeps for a run and for each program. */
#pragma once

#include "arch/translate.h"
#include "count/patcher.h"

struct exact_run {
    const struct tool *tool;
    struct map caches; /* by version */
};

/* A part of a code cache, where a program has it. */
struct extent {
    uint64_t address, offset, size;
    struct code_cache *cache;
    uint64_t bias;
};
typedef ARRAY(struct extent) extent_list;

struct exact_program {
    uint64_t table;           /* for indirect branch lookup */
    uint64_t chain_end, miss; /* the code that ends every chain, and its breakpoint */
    struct map loaded_caches; /* by the start of the module */
    extent_list extents;      /* by address, with those of caches that are no longer the module's */
    struct map returns;       /* the return addresses that have a probe */
    struct map stub_entries;  /* the addresses whose lookup entry is in a stub, not in a cache */
    address_ranges remapped;  /* code that has been mapped over, and is not known to be the same */
    struct pc_map_entry pc_entry; /* the last that was looked up */
};

static inline struct exact_run *exact_run_of(const struct run *run)
{
    return run->engines.translations;
}

static inline struct exact_program *exact_program_of(const struct program *program)
{
    return program->translations;
}
