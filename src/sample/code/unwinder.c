#include "unwinder.h"

#include <stdlib.h>

enum { MOST_FRAMES = 4096, MOST_WITH_INLINED = 60000, KERNELS_LONGEST_CHAIN = 127 };

static bool add_frame(struct unwinder *unwinder, struct layout *layout, uint64_t pc, bool is_caller)
{
    struct place *place = layout_place_at(unwinder->code, layout, pc - is_caller);

    if (place)
        array_push(&unwinder->frames, (struct unwound_frame){place, is_caller});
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

static bool is_after_call(struct unwinder *unwinder, struct layout *layout, uint64_t pc)
{
    const struct place *place = layout_place_at(unwinder->code, layout, pc - 1);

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
static bool follow_stack_pointer(struct unwinder *unwinder, struct layout *layout,
                                 struct place *place, const struct stack_copy *stack,
                                 struct frame_registers *registers)
{
    struct frame_registers caller = *registers;

    if (!arch_unwind_by_depths(depths_at(place), stack, &caller) ||
        !is_after_call(unwinder, layout, caller.of[UNWIND_PC]))
        return false;
    *registers = caller;
    return true;
}

static enum unwound step_out(struct unwinder *unwinder, struct layout *layout, struct place *place,
                             const struct stack_copy *stack, struct frame_registers *registers)
{
    if (place->ends_stack)
        return UNWOUND_TO_END;

    const struct unwinding *unwinding = unwinding_of(place);
    if (!unwinding && unwinder->code->request->callgraph == CALLGRAPH_DWARF)
        return UNWOUND_NOWHERE;
    if (!unwinding && follow_stack_pointer(unwinder, layout, place, stack, registers))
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

static void unwind(struct unwinder *unwinder, struct layout *layout,
                   const struct snapshot *snapshot)
{
    struct frame_registers registers = snapshot->registers;
    bool is_caller = false;

    while (unwinder->frames.count < MOST_FRAMES &&
           add_frame(unwinder, layout, registers.of[UNWIND_PC], is_caller)) {
        struct unwound_frame *frame = &unwinder->frames.items[unwinder->frames.count - 1];
        uint64_t pc = registers.of[UNWIND_PC], sp = registers.of[ARCH_SP];
        enum unwound unwound =
            step_out(unwinder, layout, frame->place, &snapshot->stack, &registers);
        bool is_signal = frame->place->unwinding && unwinding_is_of_signal(frame->place->unwinding);

        /* A handler returns to the first byte of the code that ends a signal, which called nothing.
         */
        struct place *first_byte = is_signal ? layout_place_at(unwinder->code, layout, pc) : NULL;
        if (first_byte)
            *frame = (struct unwound_frame){first_byte, false};
        unwinder->is_whole = unwound == UNWOUND_TO_END;
        /* Only vfork, which pops its return address, has a frame of no size. */
        if (unwound != UNWOUND_TO_CALLER ||
            (!is_signal && registers.of[ARCH_SP] < sp + (is_caller ? ARCH_CALL_PUSHES : 0)))
            return;
        is_caller = !is_signal;
    }
}

/* A chain of frame pointers has no sure end, so only the kernel's limit counts as a cut. */
static void follow_chain(struct unwinder *unwinder, struct layout *layout,
                         const struct stack_copy *chain)
{
    uint64_t pc = 0;

    for (uint64_t at = 0; stack_copy_word(chain, at, &pc); at += sizeof pc)
        if (pc < PERF_CONTEXT_MAX && !add_frame(unwinder, layout, pc, unwinder->frames.count != 0))
            break;
    unwinder->is_whole = unwinder->frames.count && unwinder->frames.count < KERNELS_LONGEST_CHAIN;
}

/* A precise event names its own instruction, while the registers are from a little later. */
static void sharpen_leaf(struct unwinder *unwinder, struct layout *layout,
                         const struct record *record)
{
    struct place *precise = layout_place_at(unwinder->code, layout, record->pc);

    if (precise && precise->body && precise->body == unwinder->frames.items->place->body)
        unwinder->frames.items->place = precise;
}

void unwinder_take(struct unwinder *unwinder, struct layout *layout, const struct record *record)
{
    const struct snapshot *snapshot = record->snapshot;
    bool in_kernel = record_is_in_kernel(record);

    unwinder->frames.count = 0;
    unwinder->is_whole = false;
    unwinder->has_only_leaf = !snapshot || unwinder->code->request->callgraph == CALLGRAPH_NONE;
    if (!snapshot)
        add_frame(unwinder, layout, in_kernel ? record->user_pc : record->pc, false);
    else if (snapshot->is_chain)
        follow_chain(unwinder, layout, &snapshot->stack);
    else if (snapshot->stack.size || !in_kernel) /* a process that is ending has no memory left */
        unwind(unwinder, layout, snapshot);
    if (snapshot && unwinder->frames.count && !in_kernel && record->pc != record->user_pc)
        sharpen_leaf(unwinder, layout, record);
}

enum whereabouts unwinder_whereabouts(const struct unwinder *unwinder, const struct layout *layout)
{
    bool callee_is_loader = false;

    if (!unwinder->code->request->region_count)
        return INSIDE_REGION;
    array_each (frame, &unwinder->frames) {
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
    return unwinder->is_whole || !unwinder->frames.count ? OUTSIDE_REGION : MAYBE_IN_REGION;
}

static size_t frames_that_fit(const struct unwinder *unwinder)
{
    size_t count = 0, with_inlined = 0;

    while (count < unwinder->frames.count &&
           (with_inlined += unwinder->frames.items[count].place->frames.count) < MOST_WITH_INLINED)
        count++;
    return unwinder->has_only_leaf && count ? 1 : count;
}

uint32_t unwinder_stack(const struct unwinder *unwinder, bool in_kernel)
{
    struct tables *tables = unwinder->code->tables;
    size_t count = frames_that_fit(unwinder);
    uint32_t stack = PROFILE_NONE;

    if (count && !unwinder->has_only_leaf &&
        (!unwinder->is_whole || count < unwinder->frames.count))
        stack =
            tables_stack(tables, stack, tables_bare_frame(tables, PROFILE_TRUNCATED, PROFILE_NONE));
    for (size_t i = count; i-- > 0;)
        array_each (frame, &unwinder->frames.items[i].place->frames)
            stack = tables_stack(tables, stack, *frame);
    if (in_kernel || !count)
        stack = tables_stack(
            tables, stack,
            tables_bare_frame(tables, in_kernel ? PROFILE_KERNEL : PROFILE_UNKNOWN, PROFILE_NONE));
    return stack;
}

void unwinder_free(struct unwinder *unwinder)
{
    array_free(&unwinder->frames);
}
