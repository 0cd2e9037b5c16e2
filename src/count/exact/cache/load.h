/* Copying a code cache into a program. It gets all that it lacks at once, so it does not stop for
 * code that an earlier process has needed. */
#pragma once

#include "loaded_cache.h"

/* The module that translations of this one are put near. NULL stands for the executable. */
const struct module *load_neighbour(const struct space *space, const struct module *module);
/* Gives the program what it lacks of the module's cache. */
bool load_cache(struct thread *via, const struct module *module, struct error *err);
/* The same, where that is the work of other processes, which saw only their own code. */
bool load_catch_up(struct thread *via, const struct module *module, struct error *err);
/* Aims a link in the program's code. One that cannot reach its target keeps its exit stub. */
bool load_link(struct thread *via, uint64_t field, uint64_t target, struct error *err);
/* The address of something that has been loaded. */
uint64_t load_address(const struct loaded_cache *loaded, uint64_t offset);
/* NULL if the address is not in translated code. */
const struct extent *load_extent_at(const struct exact_program *state, uint64_t address);
/* For space.find_pc_entry. */
const struct pc_map_entry *load_pc_entry(void *state, uint64_t pc);
