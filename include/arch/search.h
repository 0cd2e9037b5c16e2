/* Searching machine code without decoding it. A search may find what is not there, but misses
 * nothing that a compiler writes. */
#ifndef FNSTAT_ARCH_SEARCH_H
#define FNSTAT_ARCH_SEARCH_H

#include "base/base.h"

/* Whether the code may set the register that points to a thread's state. `names_the_call` says that
 * it can call arch_thread_state_setter by name. */
bool arch_may_set_thread_state(const uint8_t *code, size_t size, bool names_the_call);
extern const char arch_thread_state_setter[];

#endif
