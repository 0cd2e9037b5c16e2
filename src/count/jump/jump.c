#include "count/jump.h"

#include "count/patcher.h"

#include <stdlib.h>

/* Frees the list. */
static void emit_checked(struct code_buffer *copy, const struct program *program,
                         const struct site *site, step_list *steps)
{
    if (steps->count) {
        uint64_t skip = driver_emit_check(copy, program, site);
        driver_emit_steps(copy, site->address, steps);
        arch_aim(copy, skip, code_here(copy));
    }
}

static void emit_hook(struct code_buffer *copy, const struct program *program,
                      const struct site *site)
{
    struct agent_step step = {.kind = STEP_HOOK, .operand = OPERAND_NONE, .address = site->address};
    step_list steps = {0};

    if (hook_is_at_system_call(site->hook))
        step.variant = AGENT_HOOK_SYSTEM_CALL;
    else if (site->hook == HOOK_SYSCALL_FUNCTION)
        step.variant = AGENT_HOOK_SYSCALL_FUNCTION;
    array_push(&steps, step);
    emit_checked(copy, program, site, &steps);
}

static void emit_probes(struct code_buffer *copy, const struct program *program,
                        const struct site *site, enum probe_moment moment)
{
    step_list steps = {0};

    driver_list_steps(program, site, moment, &steps);
    emit_checked(copy, program, site, &steps);
}

static bool take_hook(struct thread *thread, struct site *site, struct error *err)
{
    struct error later;
    bool ok = thread_run_hook(thread, site, err) && patcher_after_hook(thread, site, err);

    return site_step_over(thread, site, false, ok ? err : &later) && ok;
}

static const struct engine jump_engine = {
    .name = "jump",
    .start_thread = driver_start_thread,
    .end_thread = driver_end_thread,
    .arm = patcher_arm,
    .emit_probes = emit_probes,
    .hit_site = patcher_hit_site,
    .owns_breakpoint = driver_owns_breakpoint,
    .hit_breakpoint = driver_hit_breakpoint,
    .move_out_of_stubs = patcher_move_out_of_stubs,
    .emit_hook = emit_hook,
    .take_hook = take_hook,
    .adopt = patcher_adopt,
    .fork_program = patcher_fork_program,
    .free_program = patcher_free_program,
    .free_run = patcher_free_run,
    .watch_return = patcher_watch_return,
    DRIVER_CALLBACKS,
};

bool jump_offer(struct run *run, struct error *why)
{
    return driver_open(run, &jump_engine, why);
}
