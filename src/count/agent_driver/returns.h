/* Watching the returns of tail calls, and the table in which the agent looks them up first. */
#pragma once

#include "state.h"

/* Whether the function at the address has probes of its own, which will see its return. */
bool returns_by_probe(const struct program *program, uint64_t address);
/* At ASK_WATCH. */
bool returns_watch(struct thread *thread, uint64_t address, uint64_t callee, bool *has_probe,
                   struct error *err);
