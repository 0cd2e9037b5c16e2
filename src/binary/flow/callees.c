/* A body's control flow, with what the rest of its image tells about it. */
#include "binary/region/plan.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_COLD_PIECES = 16, LONGEST_DEAD_END = 1024 };

/* Globs, which start with a plain letter. */
static const char *const never_return[] = {
    "abort",
    "exit",
    "_exit",
    "_Exit",
    "quick_exit",
    "pthread_exit",
    "thrd_exit",
    "err",
    "errx",
    "verr",
    "verrx",
    "longjmp",
    "_longjmp",
    "siglongjmp",
    "__longjmp_chk",
    "__assert_fail",
    "__assert_perror_fail",
    "__stack_chk_fail*",
    "__chk_fail",
    "__fortify_fail",
    "__libc_fatal",
    "__cxa_throw*",
    "__cxa_rethrow",
    "__cxa_bad_*",
    "__cxa_call_unexpected",
    "_Unwind_Resume",
    "_ZSt9terminatev",
    "_ZSt??__throw_*",
    "runtime.panicIndex*",
    "runtime.panicSlice*",
    "runtime.gopanic",
    "runtime.throw",
};

static const char *const return_twice[] = {
    "setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "getcontext", "savectx",
};

static bool is_listed(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (name[0] == patterns[i][0] && fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

/* A short function with no way out, such as one that prints a message and exits. */
static bool is_dead_end(struct image *image, uint64_t entry)
{
    struct address_range extent;
    struct instruction instruction = {0};
    bool ends_dead = false;
    size_t size = 0;
    const uint8_t *code = image_bytes(image, entry, &size);

    if (!code || !image_extent_at(image, entry, &extent) || extent.start != entry ||
        extent.end - entry > LONGEST_DEAD_END || extent.end - entry > size)
        return false;
    for (uint64_t at = entry; at < extent.end; at += instruction.length) {
        if (!arch_decode(code + (at - entry), extent.end - at, at, &instruction))
            return false;
        enum instruction_kind kind = instruction.kind;
        bool leaves = instruction.target < entry || instruction.target >= extent.end;
        if (kind == INSN_RETURN || kind == INSN_JUMP_INDIRECT ||
            ((kind == INSN_JUMP || kind == INSN_BRANCH) && leaves))
            return false;
        if (!instruction.is_padding)
            ends_dead = kind != INSN_PLAIN && kind != INSN_BRANCH && kind != INSN_SYSCALL;
    }
    return ends_dead;
}

enum flow_callee thunk_named(const char *name)
{
    if (strcmp(name, "__x86_return_thunk") == 0)
        return FLOW_CALLEE_RETURN_THUNK;
    if (text_starts_with(name, "__x86_indirect_thunk") ||
        text_starts_with(name, "__llvm_retpoline_"))
        return FLOW_CALLEE_INDIRECT_THUNK;
    return FLOW_CALLEE_PLAIN;
}

static enum flow_callee study_callee(struct image *image, uint64_t address)
{
    const char *name = image_callee_name(image, address);

    if (name && is_listed(name, never_return, COUNT_OF(never_return)))
        return FLOW_CALLEE_NEVER_RETURNS;
    if (name && is_listed(name, return_twice, COUNT_OF(return_twice)))
        return FLOW_CALLEE_RETURNS_TWICE;
    if (name && thunk_named(name) != FLOW_CALLEE_PLAIN)
        return thunk_named(name);
    return is_dead_end(image, address) ? FLOW_CALLEE_NEVER_RETURNS : FLOW_CALLEE_PLAIN;
}

static enum flow_callee read_callee(void *image, uint64_t address)
{
    uint32_t kind = map_get_index(image_remarks(image), address);

    if (kind == NO_INDEX) {
        kind = study_callee(image, address);
        map_put_index(image_remarks(image), address, kind);
    }
    return (enum flow_callee)kind;
}

static const uint8_t *read_bytes(void *image, uint64_t address, size_t *size)
{
    return image_bytes(image, address, size);
}

static bool read_pointer(void *image, uint64_t address, uint64_t *value)
{
    return image_pointer(image, address, value);
}

static bool read_frame(void *image, uint64_t address, struct value_location *out)
{
    return image_frame_at(image, address, out);
}

static void add_span(struct image *image, struct flow_function *function,
                     struct address_range range)
{
    image_landings landings = {0};

    array_push(&function->spans, (struct flow_span){range.start, range.end});
    image_landings_at(image, range.start, &landings);
    array_each (landing, &landings)
        array_push(
            &function->landings,
            (struct flow_landing_pad){{landing->calls.start, landing->calls.end}, landing->pad});
    array_free(&landings);
}

/* Stripped code has no name for its cold pieces. They are known by their unwind entries, which
 * begin with a frame already built. */
static bool adopt_cold_piece(struct image *image, struct flow_function *function, uint64_t target)
{
    struct address_range extent;
    struct value_location frame;

    array_each (span, &function->spans)
        if (target >= span->start && target < span->end)
            return false;
    if (function->spans.count > MOST_COLD_PIECES || !image_frame_at(image, target, &frame) ||
        arch_frame_is_popped(frame) || !image_extent_at(image, target, &extent))
        return false;

    /* gcc starts a cold piece with a nop if a landing pad would come first. */
    if (target > extent.start + 1 &&
        (!image_frame_at(image, extent.start + 1, &frame) || arch_frame_is_popped(frame) ||
         !image_frame_at(image, extent.start, &frame) || arch_frame_is_popped(frame)))
        return false;
    add_span(image, function, extent);
    return true;
}

struct flow *region_flow(struct image *image, const struct body *body)
{
    const struct flow_reader reader = {image, read_bytes, read_pointer, read_frame, read_callee};
    struct flow_function function = {.entry = body->entry};
    struct flow *flow = NULL;

    array_each (range, &body->ranges)
        add_span(image, &function, *range);
    for (bool has_grown = true; has_grown;) {
        flow_free(flow);
        flow = flow_build(&function, &reader);
        has_grown = false;
        array_each (target, &flow->far_targets)
            has_grown |= adopt_cold_piece(image, &function, *target);
    }
    array_free(&function.spans);
    array_free(&function.landings);
    return flow;
}
