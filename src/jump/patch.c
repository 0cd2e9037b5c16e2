/* Stubs that call the agent, and turning a site's breakpoint into a jump and back. */
#include "jump_parts.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_WINDOW = 64, BREAKPOINT = 0xcc, JUMP = 0xe9 };

static const uint64_t PAUSE_PATIENCE_NS = 50000000;

/* ---- Stubs ---- */

static struct agent_step step_of(struct ledger_action action, struct x86_value value, uint8_t flags)
{
    return (struct agent_step){
        .flags = flags | (value.in_memory ? AGENT_STEP_IN_MEMORY : 0),
        .op = (uint8_t)action.op,
        .base = (uint8_t)value.base,
        .offset = value.offset,
        .region = action.region,
        .piece = action.piece,
    };
}

bool patch_is_measured_entry(const struct program *program, uint64_t address)
{
    const struct site *site = program_site(program, address);

    for (size_t i = 0; site && i < site->probes.count; i++) {
        enum ledger_op op = site->probes.items[i].action.op;
        if (op >= LEDGER_ENTER && op <= LEDGER_ENTER_PART)
            return true;
    }
    return false;
}

static const uint8_t *code_at(const struct program *program, uint64_t address, size_t *size)
{
    const struct module *module = space_module_at(program->space, address);

    return module ? image_bytes(module->image, address - module->bias, size) : NULL;
}

/* The return from a tail call needs no watching if the callee is measured itself. Returns whether
 * it may; where only running will tell, adds a step that finds the callee. */
static bool add_callee_step(const struct program *program, const struct site *site,
                            step_list *steps)
{
    size_t size = 0;
    uint64_t jump = site->address, slot = 0;
    const uint8_t *code = code_at(program, jump, &size);
    struct x86_instruction insn;
    struct x86_value value = {0};

    if (code && x86_decode(code, size, jump, &insn) &&
        (insn.kind == X86_JUMP || insn.kind == X86_BRANCH)) {
        if (patch_is_measured_entry(program, insn.target))
            return false;
        jump = insn.target;
        code = code_at(program, jump, &size);
    }
    if (!code || !x86_find_jump_operand(code, size, jump, &value, &slot))
        return true;
    if (slot)
        array_push(steps, {AGENT_STEP_TARGET | AGENT_STEP_FIXED | AGENT_STEP_IN_MEMORY,
                           .region = (uint32_t)slot, .piece = (uint32_t)(slot >> 32)});
    else
        array_push(steps, step_of((struct ledger_action){0}, value, AGENT_STEP_TARGET));
    return true;
}

static void emit_marked(struct x86_copy *copy, uint64_t source, const void *bytes, size_t size)
{
    uint64_t here = copy->address + copy->bytes.count;

    if (!copy->landmarks.count || copy->landmarks.items[copy->landmarks.count - 1].at != here)
        array_push(&copy->landmarks, {here, source, source, X86_IN_PROBE, .pushed = 0});
    x86_emit(copy, bytes, size);
}

/* The program's stack is not touched, so its red zone and its guard pages do not matter. */
void patch_emit_steps(struct x86_copy *copy, uint64_t source, step_list *steps)
{
    static const uint8_t save_sp[] = {0x65, 0x48, 0x89, 0x24, 0x25, AGENT_SAVED_SP, 0, 0, 0};
    static const uint8_t switch_sp[] = {0x65, 0x48, 0x8b, 0x24, 0x25, AGENT_STACK_TOP, 0, 0, 0};
    static const uint8_t call_agent[] = {0x65, 0xff, 0x14, 0x25, AGENT_ENTRY, 0, 0, 0};
    static const uint8_t restore_sp[] = {0x65, 0x48, 0x8b, 0x24, 0x25, AGENT_SAVED_SP, 0, 0, 0};
    uint32_t steps_size = (uint32_t)(steps->count * sizeof steps->items[0]);

    steps->items[steps->count - 1].flags |= AGENT_STEP_LAST;
    emit_marked(copy, source, save_sp, sizeof save_sp);
    emit_marked(copy, source, switch_sp, sizeof switch_sp);
    emit_marked(copy, source, call_agent, sizeof call_agent);
    emit_marked(copy, source, &(uint8_t){JUMP}, 1);
    size_t padding =
        -(copy->address + copy->bytes.count + sizeof steps_size) % AGENT_STEP_ALIGNMENT;
    x86_emit(copy, &(uint32_t){steps_size + (uint32_t)padding}, sizeof steps_size);
    x86_align(copy, AGENT_STEP_ALIGNMENT);
    x86_emit(copy, steps->items, steps_size);
    emit_marked(copy, source, restore_sp, sizeof restore_sp);
}

void patch_list_steps(const struct program *program, const struct site *site,
                      enum probe_moment moment, step_list *steps)
{
    if (moment == PROBE_BEFORE && site->is_return_site)
        array_push(steps, step_of((struct ledger_action){.op = LEDGER_RETURNED_TO},
                                  (struct x86_value){.base = X86_RSP}, 0));
    if (moment == PROBE_BEFORE && site_is_landing(site))
        array_push(steps,
                   step_of((struct ledger_action){.piece = site->hook == HOOK_GO_EXIT,
                                                  .op = LEDGER_NOTHING},
                           site->landing,
                           AGENT_STEP_LANDING | (site->hook == HOOK_LANDING ? 0 : AGENT_STEP_GO)));
    array_each (probe, &site->probes) {
        if (probe->moment != moment)
            continue;
        bool watches = probe->watch_return &&
                       (probe->action.op != LEDGER_TAIL || add_callee_step(program, site, steps));
        array_push(steps,
                   step_of(probe->action, probe->frame,
                           (watches ? AGENT_STEP_WATCH : 0) | (site->is_go ? AGENT_STEP_GO : 0)));
    }
}

void patch_emit_probes(struct x86_copy *copy, const struct program *program,
                       const struct site *site, enum probe_moment moment)
{
    step_list steps = {0};

    patch_list_steps(program, site, moment, &steps);
    if (steps.count)
        patch_emit_steps(copy, site->address, &steps);
    array_free(&steps);
}

/* ---- Windows ---- */

/* The first site at or after an address and before `end`, or NULL. */
static struct site *next_site(const struct program *program, uint64_t address, uint64_t end)
{
    for (; address < end; address++)
        if (program_site(program, address))
            return program_site(program, address);
    return NULL;
}

#define each_site_in(each, program, range)                                                         \
    for (struct site * (each) = next_site(program, (range).start, (range).end); each;              \
         (each) = next_site(program, (each)->address + 1, (range).end))

/* A site that is new does not know yet that it is in a window. */
struct address_range patch_window_around(const struct program *program, uint64_t address)
{
    for (uint64_t at = address; at > address - LONGEST_WINDOW; at--) {
        const struct site *site = program_site(program, at);
        if (site && site->window.end)
            return address < site->window.end ? site->window : (struct address_range){0};
    }
    return (struct address_range){0};
}

static bool put_breakpoint(struct thread *via, uint64_t address, struct error *err)
{
    return space_patch(program_of(via)->space, &via->tracee, address, &(uint8_t){BREAKPOINT}, 1,
                       err);
}

/* The first site comes last: until its breakpoint is lifted, no thread gets past it. */
static bool put_back_breakpoints(struct thread *via, struct address_range range, struct error *err)
{
    struct program *program = program_of(via);
    struct address_range rest = {range.start + 1, range.end};

    each_site_in (site, program, range) {
        site->window = (struct address_range){0};
        site->stub = 0;
    }
    each_site_in (site, program, rest)
        if (!site_update(via, site, err))
            return false;
    return site_update(via, program_site(program, range.start), err);
}

/* Threads that are in the window's stub finish there. */
bool patch_demote(struct thread *via, uint64_t address, struct error *err)
{
    struct address_range window = patch_window_around(program_of(via), address);

    return !window.end ||
           (put_breakpoint(via, window.start, err) && put_back_breakpoints(via, window, err));
}

/* Two windows that overlap make one. */
static struct address_range with_neighbours(const struct program *program,
                                            struct address_range window)
{
    struct address_range first = patch_window_around(program, window.start), whole = window;

    if (first.end)
        whole = (struct address_range){first.start, MAX(first.end, window.end)};
    each_site_in (site, program, window)
        whole.end = MAX(whole.end, site->window.end);
    return whole;
}

static uint64_t past_breakpoint(const void *program, uint64_t address)
{
    const struct site *site = program_site(program, address);

    return site && site->is_bypassed && site->stub ? site->stub : address;
}

static bool make_stub(struct thread *via, struct address_range window, uint64_t *stub,
                      struct error *err)
{
    struct program *program = program_of(via);
    struct x86_instruction moved = {0};
    struct x86_copy copy = {.redirect = past_breakpoint, .context = program};
    size_t room = (window.end - window.start) * X86_LONGEST_MOVE;

    each_site_in (site, program, window)
        room += site_copy_size(program, site->address);

    bool ok = space_room_for_stub(program->space, &via->tracee,
                                  space_module_at(program->space, window.start), room,
                                  &copy.address, err);
    for (uint64_t at = window.start; ok && at < window.end; at += moved.length)
        ok = site_copy(via, &copy, at, &moved, err);
    if (ok)
        x86_jump_back(&copy, &moved);
    ok = ok && space_add_stub(program->space, &via->tracee, &copy, err);
    *stub = copy.address;
    x86_copy_free(&copy);
    return ok;
}

static bool put_jump(struct thread *via, struct address_range window, struct error *err)
{
    struct program *program = program_of(via);
    struct address_range rest = {window.start + 1, window.end};
    uint8_t jump[JUMP_BYTES] = {JUMP};
    uint64_t stub = 0;

    if (!make_stub(via, window, &stub, err))
        return false;
    each_site_in (site, program, rest)
        if (!space_unpatch(program->space, &via->tracee, site->address, err))
            return false;

    uint32_t distance = (uint32_t)(stub - window.start - JUMP_BYTES);
    memcpy(jump + 1, &distance, sizeof distance);
    if (!space_patch(program->space, &via->tracee, window.start, jump, sizeof jump, err))
        return false;
    each_site_in (site, program, window)
        site->window = window;
    return true;
}

/* ---- Other threads ---- */

void patch_note_resumption(struct program *program, uint64_t pc)
{
    if (space_module_at(program->space, pc))
        map_put(&jump_program_of(program)->resumptions, pc, program);
}

/* Whether a thread is within the window, or in a stub that may jump back into it. */
static bool is_in_the_way(const struct thread *thread, uint64_t pc, struct address_range window)
{
    const struct program *program = program_of(thread);

    if (window.start < pc && pc < window.end)
        return true;
    if (is_in_agent(program, pc) && thread->state)
        pc = block_return_address(thread);

    const struct x86_landmark *landmark = space_landmark(program->space, pc);
    return landmark && landmark->stage != X86_TRANSLATED &&
           window.start - LONGEST_WINDOW < landmark->source && landmark->source < window.end;
}

/* A thread that sleeps is not woken. One that runs is paused, and the monitor resumes it later. */
static bool find_thread(struct thread *thread, uint64_t *pc, struct error *err)
{
    uint64_t deadline = 0;

    while (!proc_thread_pc(thread->tracee.tid, pc, err)) {
        if (err->number != EAGAIN || (deadline && clock_now_ns() > deadline))
            return false;
        if (!deadline && !tracee_interrupt(&thread->tracee, err))
            return false;
        if (!deadline)
            deadline = clock_now_ns() + PAUSE_PATIENCE_NS;
        (void)sched_yield();
    }
    return true;
}

/* One that has hit the window's first breakpoint is a byte into it, but will be sent to its stub.
 */
static bool is_clear_of_others(struct thread *via, struct address_range window)
{
    const struct module *module = space_module_at(program_of(via)->space, window.start);
    size_t size = 0;
    const uint8_t *code = image_bytes(module->image, window.start - module->bias, &size);
    struct x86_instruction first;
    struct error err;

    if (!x86_decode(code, size, window.start, &first))
        return false;
    array_each (other, &program_of(via)->threads) {
        uint64_t pc = 0;
        if (*other == via)
            continue;
        if (!find_thread(*other, &pc, &err) && err.number != ESRCH)
            return false;
        if (!(pc == window.start + 1 && first.length > 1) && is_in_the_way(*other, pc, window))
            return false;
    }
    return true;
}

/* Whether a moved call can do no harm. The loader turns a shadow stack on after it has loaded the
 * libraries. */
static bool may_move_calls(const struct thread *via, const struct site *site)
{
    return !jump_run_of(program_of(via))->cpu_has_shadow_stacks ||
           (site->hits && !proc_status_has(via->tracee.tid, "x86_Thread_features", "shstk"));
}

bool patch_promote(struct thread *via, struct site *site, const char **why_not, struct error *err)
{
    struct program *program = program_of(via);
    struct address_range window;

    if (!window_find(program, site, may_move_calls(via, site), &window, why_not))
        return site_update(via, site, err);
    window = with_neighbours(program, window);
    if (window.end - window.start > LONGEST_WINDOW)
        *why_not = "too many probes are too near each other";
    else if (!program_site(program, via->tracee.regs.rip) &&
             is_in_the_way(via, via->tracee.regs.rip, window))
        *why_not = "a thread is there at the moment";
    if (*why_not)
        return site_update(via, site, err);

    /* Nobody can be in code that has only now been loaded, and a process that is being attached to
     * is stopped at PCs that are on record. */
    bool is_quiet =
        program->threads.count == 1 || space_module_at(program->space, window.start)->is_new;
    each_site_in (member, program, window)
        if (!patch_demote(via, member->address, err))
            return false;
    program_add_site(program, window.start);
    if (!site_check_code(program, window.start, err) ||
        (!is_quiet && !put_breakpoint(via, window.start, err)))
        return false;
    if (!is_quiet && !is_clear_of_others(via, window))
        *why_not = "a thread is there at the moment";
    else if (put_jump(via, window, err))
        return true;
    else if (err->number)
        return false;
    else
        *why_not = "an instruction cannot be moved";
    return put_back_breakpoints(via, window, err);
}

bool patch_bypass(struct thread *via, struct site *site, struct error *err)
{
    struct program *program = program_of(via);
    address_list feeders = {0};
    bool ok = site->stub || site_make_stub(via, site, err);

    window_list_feeders(program, site, &feeders);
    site->is_bypassed |= ok && feeders.count;
    array_each (address, &feeders) {
        const char *why_not = NULL;
        struct site *feeder = program_add_site(program, *address);
        feeder->window = patch_window_around(program, *address);
        ok = ok && patch_promote(via, feeder, &why_not, err);
    }
    array_free(&feeders);
    return ok;
}

bool patch_reset(struct thread *via, struct site *site, struct error *err)
{
    address_list feeders = {0};
    bool ok = patch_demote(via, site->address, err);

    if (site->is_bypassed)
        window_list_feeders(program_of(via), site, &feeders);
    array_each (address, &feeders)
        ok = ok && patch_demote(via, *address, err);
    array_free(&feeders);
    site->stub = site->hits = 0;
    return ok;
}
