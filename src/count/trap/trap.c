#include "count/trap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Return sites and stack jumps lie in code outside regions, which should run at its own speed. They
 * are lifted after this many stops in a row that nobody was waiting for. */
enum { MOST_IDLE_HITS = 16 };

static struct ledger *ledger_of(const struct thread *thread)
{
    return thread->state;
}

static bool start_thread(struct thread *thread, struct error *err)
{
    struct run *run = program_of(thread)->run;

    thread->state = run_new_ledger(run, thread);
    ledger_of(thread)->stamp = clock_now_ns();
    if (!run->catalog.region_count)
        ledger_apply(ledger_of(thread), (struct probe_action){.op = PROBE_OPEN_SPAN}, 0);
    return run_check_ledger(ledger_of(thread), err);
}

static bool stopped(struct thread *thread, uint64_t seen_ns, struct error *err)
{
    uint64_t gains[LEDGER_MOST_COLUMNS], last_ns = ledger_of(thread)->stamp;

    ledger_of(thread)->stamp = seen_ns;
    if (thread->counters.state != COUNTERS_IN_INTERVAL)
        return true;
    if (!interval_end(thread, seen_ns, gains, err))
        return false;
    /* A call that is suspended at this stop has been waiting since then, not since we noticed. */
    ledger_of(thread)->stamp = MAX(last_ns, counters_ended_ns(thread->counters.open));
    ledger_advance(ledger_of(thread), gains);
    return true;
}

static bool resuming(struct thread *thread, struct error *err)
{
    if (!ledger_is_open(ledger_of(thread)))
        return interval_switch_off(thread, err);
    return (!ledger_of(thread)->top || program_want_hook(thread, HOOK_STACK_JUMP, true, err)) &&
           interval_begin(thread, err);
}

static bool end_thread(struct thread *thread, struct error *err)
{
    frames_finish(thread, ledger_of(thread));
    thread_report(thread, ledger_of(thread));

    bool ok = run_check_ledger(ledger_of(thread), err);
    run_free_ledger(ledger_of(thread));
    thread->state = NULL;
    return ok;
}

static bool arm(struct thread *thread, const site_list *sites, struct error *err)
{
    array_each (site, sites) {
        (*site)->stub = 0;
        if (!site_update(thread, *site, err))
            return false;
    }
    return true;
}

/* An edge gets two breakpoints, so that the PC after the first has no PC map entry. */
static void emit_probes(struct code_buffer *copy, const struct program *program,
                        const struct site *site, enum probe_moment moment)
{
    (void)program, (void)site;
    for (unsigned i = 0; moment != PROBE_BEFORE && i < 2; i++)
        code_emit(copy, ARCH_BREAKPOINT, ARCH_BREAKPOINT_BYTES);
}

/* Arms the place that the activation will return to. Where that is not possible, as in code made
 * at run time, its calls end here and are marked. */
static bool watch_return(struct thread *thread, uint64_t slot, uint64_t frame, struct error *err)
{
    struct program *program = program_of(thread);
    uint64_t address = 0;

    if (!ledger_is_open(ledger_of(thread)))
        return true;
    if (!space_read(program->space, slot - sizeof address, &address, sizeof address, err))
        return false;

    struct site *site = program_site(program, address);
    if (!site && !site_can_be_at(program, address)) {
        ledger_unwind(ledger_of(thread), frame - 1, frame, LEDGER_MISSED);
        return true;
    }
    site = program_add_site(program, address);
    site->is_return_site = true;
    array_each (awaited, &site->awaited)
        if (*awaited == frame)
            return true;
    array_push(&site->awaited, frame);
    return site_update(thread, site, err);
}

/* A frame that was unwound, or whose thread has ended, never comes. */
static bool is_still_awaited(const struct program *program, struct site *site)
{
    if (site->awaited.count && program->stacks && program->stacks->count)
        return true;
    for (; site->awaited.count; site->awaited.count--)
        array_each (thread, &program->threads)
            if (ledger_of(*thread) &&
                ledger_holds(ledger_of(*thread), site->awaited.items[site->awaited.count - 1]))
                return true;
    return false;
}

static bool take_return(struct thread *thread, struct site *site, uint64_t frame, struct error *err)
{
    array_each (awaited, &site->awaited) {
        if (frame - *awaited < LEDGER_MOST_POPPED) {
            *awaited = site->awaited.items[--site->awaited.count];
            site->hits = 0;
            return true;
        }
    }
    if (++site->hits < MOST_IDLE_HITS)
        return true;
    site->hits = 0;
    site->is_return_site = is_still_awaited(program_of(thread), site);
    return site_update(thread, site, err);
}

static bool take_jump(struct thread *thread, const struct site_action *action, struct error *err)
{
    struct ledger *ledger = ledger_of(thread);
    struct ledger_jump_outcome outcome;
    struct ledger_jump jump;

    /* The program's own instruction is about to fault in the same way. */
    if (!frames_jump_at(thread, action, &jump, err))
        return true;
    if (jump.kind == LEDGER_GO_START && range_holds(program_of(thread)->go.code, jump.to))
        return true;
    ledger->stacks = program_of(thread)->stacks;
    if (ledger_take_jump(ledger, jump))
        return true;
    if (!frames_find_jump_outcome(thread, &thread->tracee.regs, jump, &outcome, err))
        return false;
    ledger_finish_jump(ledger, jump, outcome);
    return true;
}

static bool take_stack_jump(struct thread *thread, struct site *site,
                            const struct site_action *action, struct error *err)
{
    site->hits = ledger_of(thread)->top ? 0 : site->hits + 1;
    if (!take_jump(thread, action, err))
        return false;
    if (site->hits < MOST_IDLE_HITS)
        return true;
    site->hits = 0;
    return program_has_open_region(program_of(thread)) ||
           program_want_hook(thread, HOOK_STACK_JUMP, false, err);
}

static bool take_action(struct thread *thread, struct site *site, const struct site_action *action,
                        struct error *err)
{
    uint64_t value = 0;

    if (action->kind == ACTION_STACK_JUMP)
        return take_stack_jump(thread, site, action, err);
    if (!site_action_value(thread, action, &value, err))
        return false;

    uint64_t frame = frame_key(thread, site, value);
    if (action->kind == ACTION_WATCH_RETURN)
        return watch_return(thread, value, frame, err);
    ledger_apply(ledger_of(thread), action->probe, frame);
    return action->kind != ACTION_RETURNED || take_return(thread, site, frame, err);
}

static bool fire(struct thread *thread, struct site *site, enum probe_moment moment, bool is_replay,
                 struct error *err)
{
    site_actions actions = {0};
    bool ok = true;

    site_list_actions(site, moment, &actions);
    array_each (action, &actions)
        if (!is_replay || action->kind == ACTION_RETURNED || action->kind == ACTION_STACK_JUMP)
            ok = ok && take_action(thread, site, action, err);
    array_free(&actions);
    return ok && run_check_ledger(ledger_of(thread), err);
}

static bool hit_site(struct thread *thread, struct site *site, bool is_replay, struct error *err)
{
    return fire(thread, site, PROBE_BEFORE, is_replay, err) &&
           site_step_over(thread, site, is_replay, err);
}

static bool is_on_an_edge(const struct pc_map_entry *pc_entry)
{
    return pc_entry && (pc_entry->stage == STAGE_FELL_THROUGH || pc_entry->stage == STAGE_TAKEN);
}

static bool owns_breakpoint(const struct thread *thread, uint64_t address)
{
    const struct space *space = program_of(thread)->space;

    return is_on_an_edge(space_pc_entry(space, address)) &&
           !space_pc_entry(space, address + ARCH_BREAKPOINT_BYTES);
}

/* At a breakpoint on an edge, or anywhere else in a stub. */
static bool leave_stub(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    const struct pc_map_entry *found = space_pc_entry(program->space, tracee_pc(&thread->tracee));

    if (!found)
        return true;

    struct pc_map_entry pc_entry = *found;
    struct site *site = program_site(program, pc_entry.source);
    site_leave_stub(thread, &pc_entry);
    return !is_on_an_edge(&pc_entry) || !site || !ledger_of(thread) ||
           fire(thread, site, pc_entry.stage == STAGE_TAKEN ? PROBE_TAKEN : PROBE_AFTER, false,
                err);
}

static bool move_out_of_stubs(struct thread *thread, bool has_faulted, struct error *err)
{
    (void)has_faulted;
    return leave_stub(thread, err);
}

static uint64_t innermost(const struct thread *thread)
{
    const struct ledger_frame *top = ledger_of(thread)->top;

    return top ? ledger_frame_id(top) : 0;
}

static bool copy_ledger(struct thread *thread, struct ledger *into)
{
    uint64_t gains[LEDGER_MOST_COLUMNS];

    run_copy_ledger(into, ledger_of(thread));
    interval_peek(thread, gains);
    ledger_advance(into, gains);
    return true;
}

static void note_inheritors(struct thread *thread, uint32_t row, uint64_t call)
{
    ledger_of(thread)->accounts[row]->inheritors = call;
}

static bool end_stacks(struct thread *thread, struct ledger *into, struct error *err)
{
    struct program *program = program_of(thread);

    if (program->stacks && program->stacks->count) {
        run_end_stacks(into, program->stacks);
        memset(program->stacks, 0, sizeof *program->stacks);
    }
    return run_check_ledger(into, err);
}

/* Each interval is the tracer's, and takes the thread's own delay when it ends. */
static void delay(struct thread *thread, uint64_t others_ns, uint64_t all_ns)
{
    struct program *program = program_of(thread);

    (void)others_ns;
    if (program->stacks && thread == program->threads.items[0])
        program->stacks->delay_ns += all_ns;
}

const struct engine trap_engine = {
    .name = "trap",
    .start_thread = start_thread,
    .end_thread = end_thread,
    .arm = arm,
    .emit_probes = emit_probes,
    .stopped = stopped,
    .resuming = resuming,
    .hit_site = hit_site,
    .owns_breakpoint = owns_breakpoint,
    .hit_breakpoint = leave_stub,
    .move_out_of_stubs = move_out_of_stubs,
    .innermost = innermost,
    .copy_ledger = copy_ledger,
    .note_inheritors = note_inheritors,
    .end_stacks = end_stacks,
    .delay = delay,
};
