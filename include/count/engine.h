/* What an engine is (ops.h), and what all engines share. A run has programs, a program has sites
 * and threads, and each header includes the one before it: site.h, ops.h, run.h, program.h,
 * thread.h. */
#pragma once

#include "count/engine/thread.h"

typedef ARRAY(uint64_t) address_list;

/* ---- A site in a running program ---- */

/* Puts the site's breakpoint in or takes it out, as its probes and hook need. */
bool site_update(struct thread *via, struct site *site, struct error *err);
/* The most that site_copy appends. */
size_t site_copy_size(const struct program *program, uint64_t address);
/* Appends the instruction at an address to a stub, with the probes of its site if it has one. */
bool site_copy(struct thread *via, struct code_buffer *copy, uint64_t address,
               struct instruction *moved, struct error *err);
/* For code_buffer.redirect: the stub of a site that is bypassed, or else the address. */
uint64_t site_past_breakpoint(const void *program, uint64_t address);
/* A stub for its own instruction alone. */
bool site_make_stub(struct thread *thread, struct site *site, struct error *err);
/* Sends a thread at the site to the copy of its instruction. */
bool site_step_over(struct thread *thread, struct site *site, bool is_replay, struct error *err);
/* Whether a breakpoint can safely go at this return address. */
bool site_can_be_at(const struct program *program, uint64_t address);
/* Moves a thread from a stub to the place that the PC map entry stands for. */
void site_leave_stub(struct thread *thread, const struct pc_map_entry *pc_entry);
/* That its first byte is the one in the file. */
bool site_check_code(const struct program *program, uint64_t address, struct error *err);

/* Whether the site's probes have already fired for this visit. It uses up the replay. */
bool site_is_replay(struct thread *thread, const struct site *site);
