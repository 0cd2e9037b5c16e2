/* The table through which a program's indirect branches find their translations. The only copy is
 * the program's own, and what is read from it only goes back there. */
#pragma once

#include "count/exact/state.h"

/* Changes to the table, which no thread sees until they are committed. Start with only `via`. */
struct lookup_edit {
    struct thread *via;
    struct map pages;
};

/* Puts an empty one near the module. */
bool lookup_open(struct thread *via, const struct module *near, struct error *err);
bool lookup_reset(struct thread *via, struct error *err);
/* Makes `entry` the first of an address's chain, and returns the one that was. */
uint64_t lookup_exchange(struct lookup_edit *edit, uint64_t address, uint64_t entry);
/* Passes `ok` through, having made the changes if it is true. */
bool lookup_commit(struct lookup_edit *edit, bool ok, struct error *err);
