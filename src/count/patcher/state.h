/* The patcher's own state, and what all of its files ask of a program. */
#pragma once

#include "count/patcher.h"

struct patcher_program {
    struct sums first_calls; /* of functions that were waiting for one, by page */
    struct map resumptions;  /* PCs that a thread may come back to, so no jump may cover them */
};

/* The first site at or after an address and before `end`, or NULL. */
static inline struct site *next_site(const struct program *program, uint64_t address, uint64_t end)
{
    for (; address < end; address++)
        if (program_site(program, address))
            return program_site(program, address);
    return NULL;
}

#define each_site_in(each, program, range)                                                         \
    for (struct site * (each) = next_site(program, (range).start, (range).end); each;              \
         (each) = next_site(program, (each)->address + 1, (range).end))

/* Whether its process has a handler that blocks SIGTRAP, so that the end of each must be seen. */
static inline bool needs_sigreturn_hook(const struct thread *thread)
{
    return program_of(thread)->run->engines.wanted->emit_hook &&
           (signals_whose_handlers_block_trap(thread->process) ||
            thread->process->actions[SIGTRAP].handler > (uintptr_t)SIG_IGN);
}
