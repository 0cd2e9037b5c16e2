#include "unwinder.h"

#include <stdlib.h>

enum { MOST_FRAMES = 4096, MOST_WITH_INLINED = 60000, KERNELS_LONGEST_CHAIN = 127 };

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

static struct stack_depths depths_at(struct place *place)
{
    struct object *object = place->object;

    if (place->has_depths || !place->body)
        return place->depths;

    struct flow *flow = map_get(&object->flows, place->body->entry);
    if (!flow) {
        flow = flow_of_body(object->image, place->body);
        map_put(&object->flows, place->body->entry, flow);
    }

    uint32_t after = flow_step_from(flow, place->address + 1);
    if (after)
        place->depths = flow_depths(flow, after - 1);
    place->has_depths = true;
    return place->depths;
}

/* /proc gives only a sleeper's stack pointer and PC. A frame of fixed size tells the rest. */
static bool work_out_frame_pointer(struct place *place, struct frame_registers *registers)
{
    if (registers->known & 1U << ARCH_FP)
        return false;

    struct stack_depths depths = depths_at(place);
    if (!depths.sp || !depths.fp)
        return false;
    registers->of[ARCH_FP] = registers->of[ARCH_SP] + (uint64_t)((int64_t)depths.sp - depths.fp);
    registers->known |= 1U << ARCH_FP;
    return true;
}

static bool is_after_call(struct walk *walk, struct layout *layout, uint64_t pc)
{
    const struct place *place = layout_place_at(walk->code, layout, pc - 1);

    if (!place || !place->object->image)
        return place != NULL;
    for (size_t length = ARCH_SHORTEST_CALL; length <= ARCH_LONGEST_CALL; length++) {
        struct cursor code = image_cursor(place->object->image, place->address + 1 - length);
        struct instruction call;
        if (code_next(&code, &call) && call.length == length && instruction_is_call(&call))
            return true;
    }
    return false;
}

/* For a function with neither an unwind entry nor a frame pointer, such as glibc's clone. */
static bool follow_stack_pointer(struct walk *walk, struct layout *layout, struct place *place,
                                 const struct stack_copy *stack, struct frame_registers *registers)
{
    struct frame_registers caller = *registers;

    if (!arch_unwind_by_depths(depths_at(place), stack, &caller) ||
        !is_after_call(walk, layout, caller.of[UNWIND_PC]))
        return false;
    *registers = caller;
    return true;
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
        work_out_frame_pointer(place, registers);
        return arch_unwind_by_frame_pointer(stack, registers) ? UNWOUND_TO_CALLER : UNWOUND_NOWHERE;
    }

    enum unwound unwound = unwinding_apply(unwinding, stack, registers);
    if (unwound == UNWOUND_NOWHERE && work_out_frame_pointer(place, registers))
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
        uint64_t pc = registers.of[UNWIND_PC], sp = registers.of[ARCH_SP];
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
            (!is_signal && registers.of[ARCH_SP] < sp + (is_caller ? ARCH_CALL_PUSHES : 0)))
            return;
        is_caller = !is_signal;
    }
}

/* A chain of frame pointers has no sure end, so only the kernel's limit counts as a cut. */
static void follow_chain(struct walk *walk, struct layout *layout, const struct stack_copy *chain)
{
    uint64_t pc = 0;

    for (uint64_t at = 0; stack_copy_word(chain, at, &pc); at += sizeof pc)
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
