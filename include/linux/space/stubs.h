/* Stub areas: memory that we map within a jump's reach of the modules that have probes. */
#pragma once

#include "arch/emit.h"
#include "linux/space.h"

/* Where a stub of up to `size` bytes can go that reaches the module's code, and the data that the
 * code reaches. */
bool space_room_for_stub(struct space *space, struct tracee *via, const struct module *module,
                         size_t size, uint64_t *address, struct error *err);
/* Writes a copy that was made for the address just given. */
bool space_add_stub(struct space *space, const struct tracee *via, const struct code_buffer *copy,
                    struct error *err);
bool space_is_stub(const struct space *space, uint64_t pc);
/* What a PC in a stub stands for, or NULL. Valid until the next call. */
const struct pc_map_entry *space_pc_entry(const struct space *space, uint64_t pc);
/* No thread may be in a stub. */
bool space_unmap_stubs(struct space *space, struct tracee *via, struct error *err);
/* Code that jumps, as a stub does at its end, to a breakpoint. 0 if there is no stub area yet. */
uint64_t space_empty_stub(const struct space *space);
/* Calls a function that takes no arguments. The space must have room for stubs. */
bool space_call(struct space *space, struct tracee *via, uint64_t function, uint64_t *result,
                struct error *err);
