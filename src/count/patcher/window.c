#include "window.h"

#include "arch/idioms.h"
#include "arch/patching.h"
#include "flow_cache.h"

#include <string.h>
#include <sys/param.h>

enum { FORWARD_REACH = ARCH_SHORT_JUMP_REACH - 1 };

/* Its addresses are the image's. */
struct search {
    const struct program *program;
    const struct module *module;
    const struct flow *flow;
    bool may_move_calls;
    unsigned jump_bytes;
    bool only_leaves;     /* the jumps that cannot be followed are known to leave the function */
    uint64_t hooked_call; /* the one system call that may be moved, or 0 */
    const char *obstacle;
};

static bool needs_breakpoint(const struct program *program, const struct site *site)
{
    return site->hook && !site_is_stack_jump(site) && !site_has_hook_in_stub(program, site);
}

bool window_suits(const struct program *program, const struct site *site)
{
    return site_is_needed(program, site) && !needs_breakpoint(program, site);
}

/* It is a load of the call's number, and the call. */
bool window_can_run_again(const struct program *program, struct address_range window)
{
    const struct site *first = program_site(program, window.start),
                      *last = program_site(program, window.end - ARCH_SYSCALL_BYTES);
    size_t size = 0, length = window.end - ARCH_SYSCALL_BYTES - window.start;
    const uint8_t *code = space_file_bytes(program->space, window.start, &size);

    return last && hook_is_at_system_call(last->hook) && !last->probes.count &&
           !site_is_needed(program, first) && arch_loads_call_number(code, length);
}

static bool blocked(struct search *search, const char *obstacle)
{
    if (!search->obstacle)
        search->obstacle = obstacle;
    return false;
}

static bool decode(const struct search *search, uint64_t address, struct instruction *out)
{
    bool is_valid = module_decode(search->module, search->module->bias + address, out);

    out->address = address;
    return is_valid;
}

static bool is_restartable(const struct module *module, const struct instruction *insn)
{
    return image_is_restartable(
        module->image, (struct address_range){insn->address, insn->address + insn->length});
}

static bool can_move(struct search *search, const struct instruction *insn)
{
    uint64_t address = insn->address + search->module->bias;
    const struct site *site = program_site(search->program, address);

    if ((insn->kind == INSN_SYSCALL && address != search->hooked_call) || insn->kind == INSN_HALT)
        return blocked(search, "a system call or a trap is too near");
    if (is_restartable(search->module, insn))
        return blocked(search, "a restartable sequence is too near");
    if (instruction_is_call(insn) && !search->may_move_calls)
        return blocked(search, "a call is too near, and there may be a shadow stack");
    if (site && needs_breakpoint(search->program, site))
        return blocked(search, "the tracer has a breakpoint too near");
    if (site && site->is_bypassed)
        return blocked(search, "a jump lands too near");
    array_each (replay, &search->program->sites.replays)
        if (replay->site == address)
            return blocked(search, "a signal handler may return there");
    return true;
}

/* Each goroutine is given an address to return to that no call has made. */
static bool is_goroutines_end(struct image *image, uint64_t address)
{
    const struct body *body = image_facts(image)->is_go ? image_body_at(image, address) : NULL;

    return body && strcmp(body->name, "runtime.goexit") == 0;
}

static bool can_be_covered(struct search *search, uint64_t address)
{
    if (search->program->go.is_present && search->program->may_be_in_handlers)
        return blocked(search, "a goroutine may have been preempted there before fnstat attached");
    if (map_get(&search->program->patcher->resumptions, address + search->module->bias) ||
        is_goroutines_end(search->module->image, address))
        return blocked(search, "a thread may resume too near");
    return !flow_cache_is_jumped_to(search->program->run, search->module->image, search->flow,
                                    address) ||
           blocked(search, "a jump lands too near");
}

/* Whether as far as the function shows, a step is reached only from the one before it. */
static bool can_move_together(struct search *search, uint32_t index)
{
    if (index == 0 || index >= search->flow->steps.count)
        return blocked(search, "the function is too short, and has no padding");

    const struct flow_step *step = &search->flow->steps.items[index];
    const struct instruction *before = &step[-1].instruction;
    if (step->is_split || step[-1].is_split || step->is_target || step->is_pad ||
        step->is_resumption || index == search->flow->entry)
        return blocked(search, "a jump lands too near");
    if (before->address + before->length != step->instruction.address ||
        (before->kind != INSN_PLAIN && before->kind != INSN_BRANCH))
        return blocked(search, "a call or a jump is too near");
    return can_move(search, before) && can_move(search, &step->instruction);
}

/* A jump within a function leaves the frame as it is. So one that cannot be followed does not lead
 * into the midst of a prologue or an epilogue. */
static bool may_be_reached_unseen(const struct search *search, uint64_t address)
{
    struct image *image = search->module->image;
    struct value_location here, there;

    if (search->flow->has_every_target || search->only_leaves)
        return false;
    if (search->flow->has_every_table || !image_frame_at(image, address, &here) ||
        here.base != ARCH_SP)
        return true;
    array_each (step, &search->flow->steps) {
        if (step->instruction.kind != INSN_JUMP_INDIRECT)
            continue;
        if (!image_frame_at(image, step->instruction.address, &there) ||
            (there.base == ARCH_SP && there.offset == here.offset))
            return true;
    }
    return false;
}

/* Whether a step and the one before it can be in one window. */
static bool can_join(struct search *search, uint32_t index)
{
    if (!can_move_together(search, index))
        return false;

    uint64_t address = search->flow->steps.items[index].instruction.address;
    return may_be_reached_unseen(search, address)
               ? blocked(search, "not every jump in the function can be followed")
               : can_be_covered(search, address);
}

static bool is_unused(const struct search *search, uint64_t address)
{
    uint32_t index = flow_step_at(search->flow, address);
    struct address_range other;

    if (program_site(search->program, address + search->module->bias))
        return false;
    if (index != FLOW_NO_STEP)
        return search->flow->steps.items[index].reach == FLOW_UNREACHED;
    return !image_extent_at(search->module->image, address, &other);
}

static bool has_trampoline_in(const struct search *search, uint64_t start, uint64_t end)
{
    struct address_range range =
        module_range(search->module, (struct address_range){start - ARCH_JUMP_BYTES + 1, end});

    each_site_in (site, search->program, range)
        if (site->trampoline_of)
            return true;
    return false;
}

/* Whether nothing runs the bytes from the end of this instruction up to `end`. */
static bool has_padding(struct search *search, const struct instruction *last, uint64_t end)
{
    struct instruction insn;

    if (last->kind != INSN_RETURN && last->kind != INSN_JUMP && last->kind != INSN_JUMP_INDIRECT)
        return false;
    if (has_trampoline_in(search, last->address + last->length, end))
        return false;
    for (uint64_t at = last->address + last->length; at < end; at += insn.length) {
        if (!decode(search, at, &insn) || !insn.is_padding || !is_unused(search, at) ||
            !can_be_covered(search, at))
            return false;
    }
    return true;
}

static bool is_long_enough(struct search *search, uint32_t first, uint32_t last)
{
    const struct instruction *end = &search->flow->steps.items[last].instruction;
    uint64_t needed = search->flow->steps.items[first].instruction.address + search->jump_bytes;

    return end->address + end->length >= needed || has_padding(search, end, needed);
}

/* Forwards, then backwards. A moved call upsets the prediction of returns, so it comes last. */
static bool grow(struct search *search, uint32_t *first, uint32_t *last)
{
    while (!is_long_enough(search, *first, *last)) {
        bool can_go_on = can_join(search, *last + 1);
        if ((!can_go_on ||
             instruction_is_call(&search->flow->steps.items[*last + 1].instruction)) &&
            can_join(search, *first))
            --*first;
        else if (can_go_on)
            ++*last;
        else
            return false;
    }
    return true;
}

static bool find_in_flow(struct search *search, uint32_t index, struct address_range *window)
{
    const struct flow_step *steps = search->flow->steps.items;
    uint32_t first = index, last = index;

    if (steps[index].is_split)
        return blocked(search, "a jump lands too near");
    if (!can_move(search, &steps[index].instruction) || !grow(search, &first, &last))
        return false;
    window->start = search->module->bias + steps[first].instruction.address;
    window->end =
        search->module->bias + steps[last].instruction.address + steps[last].instruction.length;
    return true;
}

/* Only the first instruction is overwritten. So an unknown jump to another would do no harm, but
 * for missing the hook, and the function need not be known for sure. */
static bool find_before_hooked_call(struct search *search, uint32_t index,
                                    struct address_range *window)
{
    const struct flow_step *steps = search->flow->steps.items;

    for (uint32_t first = index; can_move_together(search, first);) {
        const struct instruction *insn = &steps[--first].instruction;
        *window = module_range(
            search->module,
            (struct address_range){insn->address, steps[index].instruction.address +
                                                      steps[index].instruction.length});
        if (window->end - window->start > LONGEST_WINDOW)
            break;
        if (insn->length >= ARCH_JUMP_BYTES)
            return true;
    }
    return false;
}

/* A jump that a program makes for itself may share its function with others, and with the place
 * that it will come back to. */
static bool only_leaves(const struct site *site, const struct flow *flow)
{
    size_t unknown = 0;

    array_each (step, &flow->steps)
        unknown += step->instruction.kind == INSN_JUMP_INDIRECT ||
                   (step->reach != FLOW_REACHED && !step->instruction.is_padding);
    return unknown <= 1 || (site->jump.kind != LEDGER_BY_JUMP && site->jump.kind != LEDGER_BY_SWAP);
}

static bool is_in_short_reach(uint64_t jump, uint64_t target)
{
    return target - jump - ARCH_SHORT_JUMP_BYTES + ARCH_SHORT_JUMP_REACH <
           2UL * ARCH_SHORT_JUMP_REACH;
}

/* A trampoline leaves the first byte of padding alone: a thread that has hit a breakpoint just
 * before stands there, and a short jump may need it. */
static bool has_room_for_trampoline(struct search *search, const struct instruction *before,
                                    uint64_t at)
{
    for (uint64_t byte = at; byte < at + ARCH_JUMP_BYTES; byte++)
        if (space_is_patched(search->program->space, byte + search->module->bias))
            return false;
    return has_padding(search, before, at + ARCH_JUMP_BYTES);
}

/* For a short jump at `start`, which keeps the one that it has had. 0 if there is none. */
static uint64_t find_trampoline(struct search *search, uint64_t start)
{
    uint64_t bias = search->module->bias, found = 0;
    const struct flow *flow = search->flow;

    for (uint32_t step = flow_step_from(
             flow, start - bias - MIN(start - bias, FORWARD_REACH + ARCH_LONGEST_INSTRUCTION));
         step < flow->steps.count &&
         flow->steps.items[step].instruction.address + bias <= start + FORWARD_REACH;
         step++) {
        const struct instruction *before = &flow->steps.items[step].instruction;
        uint64_t end = before->address + before->length;
        /* A long jump may reach all but a byte into the padding. */
        for (uint64_t at = end + 1; at < end + ARCH_JUMP_BYTES; at++) {
            const struct site *site = program_site(search->program, at + bias);
            if (site && site->trampoline_of == start)
                return at + bias;
            if (!found && is_in_short_reach(start, at + bias) &&
                has_room_for_trampoline(search, before, at))
                found = at + bias;
        }
    }
    return found;
}

static bool find_short(struct search *search, uint32_t index, struct window *window)
{
    search->jump_bytes = ARCH_SHORT_JUMP_BYTES;
    if (!find_in_flow(search, index, &window->range))
        return false;
    window->trampoline = find_trampoline(search, window->range.start);
    window->is_short = true;
    return true;
}

/* A signal trampoline has no flow, as its unwind entry starts a byte early. */
static bool follows_load_of_number(const struct search *search, uint64_t address)
{
    struct instruction load;

    return decode(search, address - ARCH_SIGRETURN_LOAD_BYTES, &load) &&
           load.length == ARCH_SIGRETURN_LOAD_BYTES;
}

static bool find_by_flow(struct search *search, const struct site *site, bool may_be_short,
                         struct window *window)
{
    uint64_t address = site->address - search->module->bias;

    search->flow = (site->hook && !site->probes.count ? flow_cache_get_bare : flow_cache_get)(
        search->program->run, search->module->image, address);

    uint32_t index = search->flow ? flow_step_at(search->flow, address) : FLOW_NO_STEP;
    if (index == FLOW_NO_STEP || !search->flow->is_sound)
        return blocked(search, "the function cannot be decoded for sure");
    search->only_leaves = site_is_stack_jump(site) && only_leaves(site, search->flow);
    return (search->hooked_call && find_before_hooked_call(search, index, &window->range)) ||
           find_in_flow(search, index, &window->range) ||
           (may_be_short && find_short(search, index, window));
}

bool window_find(const struct program *program, const struct site *site, bool may_move_calls,
                 bool may_be_short, struct window *window, const char **why_not)
{
    const struct module *module = space_module_at(program->space, site->address);
    struct search search = {.program = program,
                            .module = module,
                            .may_move_calls = may_move_calls,
                            .jump_bytes = ARCH_JUMP_BYTES,
                            .hooked_call = hook_is_at_system_call(site->hook) ? site->address : 0};
    uint64_t address = site->address - module->bias;
    struct instruction insn;
    struct cursor code = {0};
    bool found = false;

    code.at = module_bytes(module, site->address, &code.left);
    *window = (struct window){0};
    if (decode(&search, address, &insn) && insn.length >= ARCH_JUMP_BYTES &&
        !arch_has_optional_prefix(code)) {
        window->range = (struct address_range){site->address, site->address + insn.length};
        found = can_move(&search, &insn);
    } else if (site->hook == HOOK_SIGRETURN && follows_load_of_number(&search, address)) {
        window->range = (struct address_range){site->address - ARCH_SIGRETURN_LOAD_BYTES,
                                               site->address + insn.length};
        found = can_move(&search, &insn);
    } else {
        found = find_by_flow(&search, site, may_be_short, window);
    }
    *why_not = found && (window->trampoline || !window->is_short) ? NULL : search.obstacle;
    return found;
}

static bool find_lender_in_flow(struct search *search, uint64_t from, uint64_t to,
                                struct address_range *lender)
{
    const struct flow_step *steps = search->flow->steps.items;

    for (uint32_t first = flow_step_from(search->flow, from);
         first < search->flow->steps.count && steps[first].instruction.address <= to; first++) {
        uint64_t start = steps[first].instruction.address;
        if (steps[first].reach != FLOW_REACHED || steps[first].is_split ||
            !can_move(search, &steps[first].instruction))
            continue;
        for (uint32_t last = first; last == first || can_join(search, last); last++) {
            uint64_t end = steps[last].instruction.address + steps[last].instruction.length;
            *lender =
                (struct address_range){search->module->bias + start, search->module->bias + end};
            if (end - start >= 2UL * ARCH_JUMP_BYTES)
                return true;
        }
    }
    return false;
}

bool window_find_lender(const struct program *program, uint64_t near, uint64_t after,
                        struct address_range *lender)
{
    const struct module *module = space_module_at(program->space, near);
    struct search search = {.program = program, .module = module};
    uint64_t middle = near + ARCH_SHORT_JUMP_BYTES - ARCH_JUMP_BYTES - module->bias;
    uint64_t from = MAX(middle - ARCH_SHORT_JUMP_REACH + module->bias, after + 1) - module->bias,
             to = middle + FORWARD_REACH;

    for (; from <= to; from++) {
        search.flow = flow_cache_get(program->run, module->image, from);
        if (!search.flow || !search.flow->is_sound)
            continue;
        if (find_lender_in_flow(&search, from, to, lender))
            return true;

        struct address_range function = module_function_at(module, from + module->bias);
        from = function.end ? function.end - module->bias - 1 : from;
    }
    return false;
}

void window_list_predecessors(const struct program *program, const struct site *site,
                              address_list *out)
{
    const struct module *module = space_module_at(program->space, site->address);
    uint64_t address = site->address - module->bias;
    const struct flow *flow = flow_cache_get(program->run, module->image, address);
    uint32_t index = flow && flow->is_sound ? flow_step_at(flow, address) : FLOW_NO_STEP;

    if (index == FLOW_NO_STEP)
        return;
    flow_each_in (edge, flow, index) {
        const struct instruction *from = &flow->steps.items[edge->from].instruction;
        if ((from->kind == INSN_PLAIN || from->kind == INSN_BRANCH || from->kind == INSN_JUMP) &&
            !is_restartable(module, from))
            array_push(out, from->address + module->bias);
    }
}

uint64_t window_next_instruction(const struct program *program, uint64_t address)
{
    const struct module *module = space_module_at(program->space, address);
    struct flow *flow = flow_cache_get(program->run, module->image, address - module->bias);
    uint32_t index =
        flow && flow->is_sound ? flow_step_at(flow, address - module->bias) : FLOW_NO_STEP;

    if (index == FLOW_NO_STEP || flow->first_out[index + 1] != flow->first_out[index] + 1)
        return 0;
    flow_study(flow);

    const struct flow_step *step = &flow->steps.items[index];
    const struct flow_step *next = &flow->steps.items[flow->edges.items[flow->first_out[index]].to];
    int32_t depth = flow_depths(flow, index).sp,
            next_depth = flow_depths(flow, (uint32_t)(next - flow->steps.items)).sp;
    bool is_light = step->instruction.kind == INSN_JUMP ||
                    (step->instruction.kind == INSN_PLAIN && step->effect <= EFFECT_LOADS);
    return is_light && next_depth && next_depth <= depth ? next->instruction.address + module->bias
                                                         : 0;
}

/* A site that is new does not know yet that it is in a window. */
struct address_range window_around(const struct program *program, uint64_t address)
{
    for (uint64_t at = address; at > address - LONGEST_WINDOW; at--) {
        const struct site *site = program_site(program, at);
        if (site && site->window.end)
            return address < site->window.end ? site->window : (struct address_range){0};
    }
    return (struct address_range){0};
}

uint64_t window_past_trampoline(const struct program *program, uint64_t pc)
{
    const struct site *site = program_site(program, pc),
                      *lender = program_site(program, pc - ARCH_JUMP_BYTES);

    if (lender && lender->borrower)
        return lender->borrower_stub;
    return site && site->trampoline_of ? site->stub : pc;
}
