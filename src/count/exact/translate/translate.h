/* Translating the program's code, a function at a time, into its module's code cache. */
#pragma once

#include "count/exact/cache/load.h"

/* Translates all that can be reached from an address within its function, unless that is done.
 * The address must be in a module. `out` has the program's addresses. */
bool translate(struct thread *via, uint64_t address, struct translated_block *out,
               struct error *err);
/* Makes indirect branches find an address that has been translated. */
bool translate_entry(struct thread *via, uint64_t address, struct error *err);
