/* The tracer's side of the agent, for the engines that keep their ledgers in the target.
 *
 * It copies the agent into a program, gives each thread its state in shared memory, writes the code
 * that calls the agent, answers its requests, and reads the ledgers out at the end. Where those
 * calls go is the engine's choice. It keeps its own state in the `state` of the run's engines, of
 * each program and of each thread. */
#pragma once

#include "count/agent.h"
#include "count/engine.h"

/* Makes `engine` the wanted one. False, with the reason, if this machine or these events rule the
 * agent out. Unless the engine counts them itself, so does the lack of a steady clock or of
 * counters that threads can read for themselves. */
bool driver_open(struct run *run, const struct engine *engine, struct error *why);
/* Before sites are armed. Sets `must_be_left` if a new module cannot live with the agent. */
bool driver_follow_loading(struct thread *via, struct error *err);

/* ---- The callbacks of the same names in struct engine ---- */

bool driver_adopt(struct thread *thread, struct error *err);
void driver_fork_program(const struct program *parent, struct program *child);
void driver_forget(struct program *program);
bool driver_clear_program(struct thread *thread, struct error *err);
void driver_free_program(struct program *program);
void driver_free_run(struct run *run);
bool driver_start_thread(struct thread *thread, struct error *err);
bool driver_end_thread(struct thread *thread, struct error *err);
bool driver_stopped(struct thread *thread, uint64_t seen_ns, struct error *err);
bool driver_resuming(struct thread *thread, struct error *err);
bool driver_is_asking(const struct thread *thread);
bool driver_owns_breakpoint(const struct thread *thread, uint64_t address);
bool driver_hit_breakpoint(struct thread *thread, struct error *err);
bool driver_take_fault(struct thread *thread, int *signal, struct error *err);
uint64_t driver_innermost(const struct thread *thread);
bool driver_copy_ledger(struct thread *thread, struct ledger *into);
void driver_note_inheritors(struct thread *thread, uint32_t row, uint64_t call);
bool driver_end_stacks(struct thread *thread, struct ledger *into, struct error *err);
void driver_delay(struct thread *thread, uint64_t others_ns, uint64_t all_ns);
bool driver_tick(struct thread *thread, struct error *err);

/* Those that every engine which uses the agent takes as they are. */
#define DRIVER_CALLBACKS                                                                           \
    .stopped = driver_stopped, .resuming = driver_resuming, .innermost = driver_innermost,         \
    .copy_ledger = driver_copy_ledger, .note_inheritors = driver_note_inheritors,                  \
    .end_stacks = driver_end_stacks, .delay = driver_delay, .is_asking = driver_is_asking,         \
    .forget = driver_forget, .clear_program = driver_clear_program,                                \
    .take_fault = driver_take_fault, .tick = driver_tick

/* ---- Calling the agent from a stub ---- */

typedef ARRAY(struct agent_step) step_list;

struct agent_step driver_probe_step(struct probe_action action, struct value_location frame,
                                    bool is_go);
/* Appends what the agent must do for the site's probes of one moment. */
void driver_list_steps(const struct program *program, const struct site *site,
                       enum probe_moment moment, step_list *steps);
/* Appends a call of the agent, for the instruction at `source`. Frees the list. */
void driver_emit_steps(struct code_buffer *copy, uint64_t source, step_list *steps);
/* Appends a jump that is taken once we have died or the thread has lost its way to its state.
 * Returns the jump's field, for arch_aim. */
uint64_t driver_emit_check(struct code_buffer *copy, const struct program *program,
                           const struct site *site);

/* ---- Hooks, breakpoints and return sites ---- */

/* Tells the agent what the site's hook has changed. */
void driver_after_hook(struct thread *thread, const struct site *site);
/* From now on, as the program uses SIGURG, or a seccomp filter may forbid sending it. */
void driver_stop_by_breakpoint(struct program *program);
/* The thread has come to a site by its breakpoint. A frequent one is worth timing again. */
void driver_note_breakpoint(struct thread *thread, const struct site *site, bool is_frequent);
/* Whether an open frame may return to the address. */
bool driver_may_return_to(const struct thread *thread, uint64_t address);
/* The address has no probe any more, so the agent must ask for one again. */
void driver_forget_return(struct program *program, uint64_t address);

/* ---- Getting a thread out of our code ---- */

struct way_out {
    struct thread *thread;
    uint64_t dropped_signals; /* to be sent again once it is out */
    bool is_stuck;            /* the instruction at the PC faults, or repeats */
};

/* For a PC in a check or in the agent, a place in the stub that has a PC map entry; else the PC. */
uint64_t driver_place_in_stub(const struct thread *thread, uint64_t pc);
/* Whether the thread is in the agent, or is about to call it. */
bool driver_is_in_call(const struct way_out *way);
/* Runs such a thread until it has left the agent, or stops for some other reason. */
bool driver_finish_call(struct way_out *way, struct error *err);
bool driver_single_step(struct way_out *way, struct error *err);
/* Takes back what was counted ahead of a thread that leaves translated code here. */
void driver_uncount(struct thread *thread, const struct pc_map_entry *pc_entry);
/* Loads the registers that translated code has saved in the thread's state. */
void driver_restore_borrowed(struct thread *thread);
/* Says that the program has overwritten the thread's state. Returns false. */
bool driver_fail_as_overwritten(const struct thread *thread, struct error *err);
