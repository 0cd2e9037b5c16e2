#include "unwinder.h"

#include <stdlib.h>

enum { WORD = 8, MOST_FRAMES = 4096, MOST_WITH_INLINED = 60000, KERNELS_LONGEST_CHAIN = 127 };

static bool add_frame(struct walk *walk, struct layout *layout, uint64_t pc, bool is_caller)
{
    struct place *place = layout_place_at(walk->code, layout, pc - is_caller);

    if (place)
        array_push(&walk->frames, (struct walked_frame){place, is_caller});
    return place != NULL;
}

static const struct unwinding *unwinding_of(struct place *place)
{
    if (!place->has_unwinding && place->object->image)
        place->unwinding = image_unwinding_at(place->object->image, place->address);
    place->has_unwinding = true;
    return place->unwinding;
}

static struct flow_depths depths_at(struct place *place)
{
    struct object *object = place->object;

    if (place->has_depths || !place->body)
        return place->depths;

    struct flow *flow = map_get(&object->flows, place->body->entry);
    if (!flow) {
        flow = region_flow(object->image, place->body);
        map_put(&object->flows, place->body->entry, flow);
    }

    uint32_t after = flow_step_from(flow, place->address + 1);
    if (after)
        place->depths = flow_depths(flow, after - 1);
    place->has_depths = true;
    return place->depths;
}

/* /proc gives only a sleeper's rsp and PC. Where a frame's size is fixed, rbp follows from rsp. */
static bool work_out_rbp(struct place *place, struct frame_registers *registers)
{
    if (registers->known & 1U << ARCH_FP)
        return false;

    struct flow_depths depths = depths_at(place);
    if (!depths.rsp || !depths.rbp)
        return false;
    registers->of[ARCH_FP] = registers->of[ARCH_SP] + (uint64_t)((int64_t)depths.rsp - depths.rbp);
    registers->known |= 1U << ARCH_FP;
    return true;
}

static bool is_after_call(struct walk *walk, struct layout *layout, uint64_t pc)
{
    enum { SHORTEST_CALL = 2, LONGEST_CALL = 8 };
    const struct place *place = layout_place_at(walk->code, layout, pc - 1);

    for (size_t length = SHORTEST_CALL; place && length <= LONGEST_CALL; length++) {
        uint64_t start = place->address + 1 - length;
        size_t size = 0;
        const uint8_t *bytes =
            place->object->image ? image_bytes(place->object->image, start, &size) : NULL;
        struct instruction call;
        if (!place->object->image ||
            (bytes && arch_decode(bytes, size, start, &call) && call.length == length &&
             (call.kind == INSN_CALL || call.kind == INSN_CALL_INDIRECT)))
            return true;
    }
    return false;
}

/* For a function with neither an unwind entry nor a frame pointer, such as glibc's clone. If it has
 * moved rsp it may have saved and changed any register. */
static bool follow_stack_pointer(struct walk *walk, struct layout *layout, struct place *place,
                                 const struct stack_copy *stack, struct frame_registers *registers)
{
    struct flow_depths depths = depths_at(place);
    uint64_t frame_address = registers->of[ARCH_SP] + (uint64_t)depths.rsp, pc = 0;

    if (!depths.rsp || depths.rbp == 2 * WORD ||
        !stack_copy_word(stack, frame_address - WORD, &pc) || !is_after_call(walk, layout, pc))
        return false;
    if (depths.rsp != WORD)
        registers->known = 1U << ARCH_SP | 1U << UNWIND_PC;
    registers->of[ARCH_SP] = frame_address;
    registers->of[UNWIND_PC] = pc;
    return true;
}

static enum unwound follow_frame_pointer(const struct stack_copy *stack,
                                         struct frame_registers *registers)
{
    uint64_t rbp = registers->of[ARCH_FP];
    struct frame_registers caller = {.of[ARCH_SP] = rbp + 2 * (uint64_t)WORD,
                                     .known = 1U << ARCH_SP | 1U << ARCH_FP | 1U << UNWIND_PC};

    if (!(registers->known & 1U << ARCH_FP) || rbp < registers->of[ARCH_SP] ||
        !stack_copy_word(stack, rbp, &caller.of[ARCH_FP]) ||
        !stack_copy_word(stack, rbp + WORD, &caller.of[UNWIND_PC]))
        return UNWOUND_NOWHERE;
    *registers = caller;
    return UNWOUND_TO_CALLER;
}

static enum unwound step_out(struct walk *walk, struct layout *layout, struct place *place,
                             const struct stack_copy *stack, struct frame_registers *registers)
{
    if (place->ends_stack)
        return UNWOUND_TO_END;

    const struct unwinding *unwinding = unwinding_of(place);
    if (!unwinding && walk->code->request->callgraph == CALLGRAPH_DWARF)
        return UNWOUND_NOWHERE;
    if (!unwinding && follow_stack_pointer(walk, layout, place, stack, registers))
        return UNWOUND_TO_CALLER;
    if (!unwinding) {
        work_out_rbp(place, registers);
        return follow_frame_pointer(stack, registers);
    }

    enum unwound unwound = unwinding_apply(unwinding, stack, registers);
    if (unwound == UNWOUND_NOWHERE && work_out_rbp(place, registers))
        unwound = unwinding_apply(unwinding, stack, registers);
    return unwound;
}

static void unwind(struct walk *walk, struct layout *layout, const struct snapshot *snapshot)
{
    struct frame_registers registers = snapshot->registers;
    bool is_caller = false;

    while (walk->frames.count < MOST_FRAMES &&
           add_frame(walk, layout, registers.of[UNWIND_PC], is_caller)) {
        struct walked_frame *frame = &walk->frames.items[walk->frames.count - 1];
        uint64_t pc = registers.of[UNWIND_PC], rsp = registers.of[ARCH_SP];
        enum unwound unwound = step_out(walk, layout, frame->place, &snapshot->stack, &registers);
        bool is_signal = frame->place->unwinding && unwinding_is_of_signal(frame->place->unwinding);

        /* A handler returns to the first byte of the code that ends a signal, which called nothing.
         */
        struct place *first_byte = is_signal ? layout_place_at(walk->code, layout, pc) : NULL;
        if (first_byte)
            *frame = (struct walked_frame){first_byte, false};
        walk->is_whole = unwound == UNWOUND_TO_END;
        /* Only vfork, which pops its return address, has a frame of no size. */
        if (unwound != UNWOUND_TO_CALLER ||
            (!is_signal && registers.of[ARCH_SP] < rsp + (is_caller ? WORD : 0)))
            return;
        is_caller = !is_signal;
    }
}

/* A chain of frame pointers has no sure end, so only the kernel's limit counts as a cut. */
static void follow_chain(struct walk *walk, struct layout *layout, const struct stack_copy *chain)
{
    uint64_t pc = 0;

    for (uint64_t at = 0; stack_copy_word(chain, at, &pc); at += WORD)
        if (pc < PERF_CONTEXT_MAX && !add_frame(walk, layout, pc, walk->frames.count != 0))
            break;
    walk->is_whole = walk->frames.count && walk->frames.count < KERNELS_LONGEST_CHAIN;
}

/* A precise event names its own instruction, while the registers are from a little later. */
static void sharpen_leaf(struct walk *walk, struct layout *layout, const struct record *record)
{
    struct place *precise = layout_place_at(walk->code, layout, record->pc);

    if (precise && precise->body && precise->body == walk->frames.items->place->body)
        walk->frames.items->place = precise;
}

void walk_record(struct walk *walk, struct layout *layout, const struct record *record)
{
    const struct snapshot *snapshot = record->snapshot;
    bool in_kernel = record_is_in_kernel(record);

    walk->frames.count = 0;
    walk->is_whole = false;
    walk->has_only_leaf = !snapshot || walk->code->request->callgraph == CALLGRAPH_NONE;
    if (!snapshot)
        add_frame(walk, layout, in_kernel ? record->user_pc : record->pc, false);
    else if (snapshot->is_chain)
        follow_chain(walk, layout, &snapshot->stack);
    else if (snapshot->stack.size || !in_kernel) /* a process that is ending has no memory left */
        unwind(walk, layout, snapshot);
    if (snapshot && walk->frames.count && !in_kernel && record->pc != record->user_pc)
        sharpen_leaf(walk, layout, record);
}

enum whereabouts walk_whereabouts(const struct walk *walk, const struct layout *layout)
{
    bool callee_is_loader = false;

    if (!walk->code->request->region_count)
        return INSIDE_REGION;
    array_each (frame, &walk->frames) {
        const struct place *place = frame->place;
        /* A call has not begun while the loader is still looking for its function. */
        bool has_called = frame->is_caller && !(place->calls_by_name && callee_is_loader);
        region_set regions = place->open | (has_called ? place->called : 0);

        callee_is_loader = place->object->image && image_facts(place->object->image)->is_loader;
        /* A name that the executable has does not mean a library's function. */
        if (place->object != layout->executable && layout->executable)
            regions &= ~layout->executable->found;
        if (regions)
            return INSIDE_REGION;
    }
    return walk->is_whole || !walk->frames.count ? OUTSIDE_REGION : MAYBE_IN_REGION;
}

static size_t frames_that_fit(const struct walk *walk)
{
    size_t count = 0, with_inlined = 0;

    while (count < walk->frames.count &&
           (with_inlined += walk->frames.items[count].place->frames.count) < MOST_WITH_INLINED)
        count++;
    return walk->has_only_leaf && count ? 1 : count;
}

uint32_t walk_stack(const struct walk *walk, bool in_kernel)
{
    struct tables *tables = walk->code->tables;
    size_t count = frames_that_fit(walk);
    uint32_t stack = PROFILE_NONE;

    if (count && !walk->has_only_leaf && (!walk->is_whole || count < walk->frames.count))
        stack =
            tables_stack(tables, stack, tables_bare_frame(tables, PROFILE_TRUNCATED, PROFILE_NONE));
    for (size_t i = count; i-- > 0;)
        array_each (frame, &walk->frames.items[i].place->frames)
            stack = tables_stack(tables, stack, *frame);
    if (in_kernel || !count)
        stack = tables_stack(
            tables, stack,
            tables_bare_frame(tables, in_kernel ? PROFILE_KERNEL : PROFILE_UNKNOWN, PROFILE_NONE));
    return stack;
}

void walk_free(struct walk *walk)
{
    array_free(&walk->frames);
}
