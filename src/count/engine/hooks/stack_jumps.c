#include "stack_jumps.h"

#include "asm/go.h"

#include <stdlib.h>

/* Bytes before and after a load of the stack pointer. */
enum { FARTHEST_SAVE = 128, RETRY_STEP = 16, LONGEST_TAIL = 256 };

/* Each has a goroutine in a register, from Go 1.17 on. A goroutine must be suspended before another
 * thread can see that it is free to run. */
static const struct {
    const char *symbol;
    enum ledger_jump_kind jump;
    enum arch_register goroutine;
} go_switches[] = {
    {"gogo", LEDGER_GO_RUN, GO_NEXT_GOROUTINE},
    {"runtime.mcall", LEDGER_GO_PARK, GO_CURRENT_GOROUTINE},
    {"runtime.goschedImpl", LEDGER_GO_PARK, GO_FIRST_ARGUMENT},
    {"runtime.preemptPark", LEDGER_GO_PARK, GO_FIRST_ARGUMENT},
    {"runtime.goexit0", LEDGER_GO_EXIT, GO_FIRST_ARGUMENT},
};

static void find_go_switches(struct image *image, hook_places *out)
{
    struct address_range range;

    if (!image_symbol(image, go_switches[0].symbol, &range))
        return;
    for (size_t i = 0; i < COUNT_OF(go_switches); i++)
        if (image_symbol(image, go_switches[i].symbol, &range))
            array_push(out, {range.start,
                             HOOK_STACK_JUMP,
                             {go_switches[i].jump, {.base = go_switches[i].goroutine}}});
    /* Its return address tells the program's goroutines from those of the runtime. */
    if (image_symbol(image, "runtime.newproc", &range))
        array_push(out, {range.start,
                         HOOK_STACK_JUMP,
                         {LEDGER_GO_START, {.base = ARCH_SP, .in_memory = true}}});
}

static bool find_in(struct image *image, struct address_range range, uint64_t address,
                    struct found_instruction *out)
{
    size_t size = 0;
    const uint8_t *code = image_bytes(image, range.start, &size);
    found_instructions jumps = {0};
    bool is_found = false;

    if (code)
        arch_find_stack_jumps(code, range.end - range.start < size ? range.end - range.start : size,
                              range.start, &jumps);
    array_each (jump, &jumps) {
        if (jump->address == address) {
            *out = *jump;
            is_found = true;
        }
    }
    array_free(&jumps);
    return is_found;
}

/* Code with no unwind entry may be data, or be copied before it runs, as V8's built-in functions
 * are. So only what can be nothing but a switch of C contexts is taken. */
static bool find_in_bare_code(struct image *image, uint64_t address,
                              struct found_instruction *found)
{
    struct address_range function;
    bool is_found = false;

    /* Decoding falls into step after a few instructions, unless it meets data first. */
    for (unsigned back = FARTHEST_SAVE; back && !is_found; back -= RETRY_STEP)
        is_found = find_in(image, (struct address_range){address - back, address + LONGEST_TAIL},
                           address, found) &&
                   found->loads_context;
    return is_found && (found->saves_sp || (image_extent_at(image, address, &function) &&
                                            find_in(image, function, address, found)));
}

static bool find_at(struct image *image, uint64_t address, struct found_instruction *found)
{
    struct address_range function;
    struct value_location frame;

    if (!image_frame_at(image, address, &frame))
        return find_in_bare_code(image, address, found);
    /* A frame that hangs on another register has aligned its stack, and is undoing that. */
    return image_extent_at(image, address, &function) && find_in(image, function, address, found) &&
           (found->loads_context ||
            (!frame.in_memory && (frame.base == ARCH_SP || frame.base == ARCH_FP)));
}

static enum ledger_jump_kind kind_of(const struct found_instruction *found)
{
    if (found->saves_sp)
        return LEDGER_BY_SWAP;
    return found->loads_context ? LEDGER_BY_LONGJMP : LEDGER_BY_JUMP;
}

void stack_jumps_find(struct image *image, hook_places *out)
{
    if (image_facts(image)->is_go) {
        find_go_switches(image, out);
        return;
    }
    array_each (segment, &image_facts(image)->code) {
        size_t size = 0;
        const uint8_t *code = image_bytes(image, segment->start, &size);
        struct found_instruction found;
        for (size_t at = 0; code && (at += arch_search_stack_jump(code + at, size - at)) < size;
             at++)
            if (find_at(image, segment->start + at, &found))
                array_push(out, {found.address, HOOK_STACK_JUMP, {kind_of(&found), found.value}});
    }
}
