/* Which code cache each module of a program uses, and how much of it the program has.
 *
 * A translation has the module's probes and hooks in it, so when those change, the module moves to
 * another cache. Threads in the old code leave it at their next return or indirect jump. */
#pragma once

#include "code_cache.h"
#include "count/exact/state.h"

struct loaded_cache {
    const struct image *image;
    struct address_range range;
    uint64_t bias;
    uint64_t sites_hash;      /* of each change to the module's sites */
    struct code_cache *cache; /* NULL until loaded_cache_of is asked */
    size_t size, relocation_count;
    extent_list extents; /* by offset */
};

struct loaded_cache *loaded_cache_of(struct program *program, const struct module *module);
/* Whether the program has loaded a block that starts at the address, or a lookup entry for it. */
bool loaded_has_block(struct program *program, uint64_t address);
bool loaded_has_entry(struct program *program, uint64_t address);
/* Takes these new or changed sites, and any change to the modules, into account. */
bool loaded_caches_update(struct thread *via, const site_list *sites, struct error *err);
/* Forgets all that the program had loaded. No thread may be in it. */
void loaded_caches_empty(struct exact_program *state);
struct exact_program *exact_program_fork(const struct exact_program *from);
void exact_program_free(struct exact_program *state);
