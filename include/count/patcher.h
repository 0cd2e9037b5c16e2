/* Puts a jump to a stub in place of each site's breakpoint, wherever that can be shown to be safe.
 *
 * The jump engine's stubs call the agent, and the exact engine's lead into translated code. Both
 * rest on the agent's driver, so a callback here also calls the driver's of the same name. */
#pragma once

#include "count/agent_driver.h"

/* ---- The callbacks of the same names in struct engine ---- */

bool patcher_adopt(struct thread *thread, struct error *err);
void patcher_fork_program(const struct program *parent, struct program *child);
void patcher_free_program(struct program *program);
void patcher_free_run(struct run *run);
bool patcher_arm(struct thread *thread, const site_list *sites, struct error *err);
bool patcher_hit_site(struct thread *thread, struct site *site, bool is_replay, struct error *err);
bool patcher_watch_return(struct thread *thread, uint64_t address, bool *has_probe,
                          struct error *err);
bool patcher_move_out_of_stubs(struct thread *thread, bool has_faulted, struct error *err);

/* Follows thread_run_hook, where a jump has led to the hook. */
bool patcher_after_hook(struct thread *thread, const struct site *site, struct error *err);
/* Makes it safe to send a thread to the address: if a jump covers it, every site under that jump
 * gets a breakpoint instead. */
bool patcher_demote(struct thread *via, uint64_t address, struct error *err);
