/* Applying unwind rules to registers and a copy of the stack. libdwfl does this too, but runs the
 * entry's program again for each frame of each sample. */
#include "rules.h"

#include <dwarf.h>

enum { DEEPEST_EXPRESSION = 16 };

struct unwinding {
    struct rule frame;
    bool is_of_signal, is_outermost;
    size_t count;
    struct {
        uint8_t name;
        struct rule rule;
    } changed[];
};

struct frame {
    const struct frame_registers *registers;
    const struct stack_copy *stack;
    uint64_t address;
};

struct evaluation {
    struct cursor program;
    uint64_t values[DEEPEST_EXPRESSION];
    size_t depth;
};

struct unwinding *image_unwinding_at(struct image *image, uint64_t address)
{
    struct frame_rules rules;
    struct unwinding *unwinding = NULL;
    size_t count = 0;

    if (!frame_rules_at(image, address, &rules))
        return NULL;
    for (size_t name = 0; name < UNWIND_REGISTERS; name++)
        count += rules.of[name].kind != RULE_SAME;

    unwinding = must_alloc(1, sizeof *unwinding + count * sizeof *unwinding->changed);
    unwinding->frame = rules.frame;
    unwinding->is_of_signal = rules.is_of_signal;
    unwinding->is_outermost = rules.of[UNWIND_PC].kind == RULE_UNDEFINED;
    for (size_t name = 0; name < UNWIND_REGISTERS; name++) {
        if (rules.of[name].kind != RULE_SAME) {
            unwinding->changed[unwinding->count].name = (uint8_t)name;
            unwinding->changed[unwinding->count++].rule = rules.of[name];
        }
    }
    return unwinding;
}

bool unwinding_is_of_signal(const struct unwinding *unwinding)
{
    return unwinding->is_of_signal;
}

static bool register_value(const struct frame *frame, unsigned name, uint64_t *value)
{
    if (name >= UNWIND_REGISTERS || !(frame->registers->known & 1U << name))
        return false;
    *value = frame->registers->of[name];
    return true;
}

static void push(struct evaluation *evaluation, uint64_t value)
{
    if (evaluation->depth == DEEPEST_EXPRESSION)
        cursor_fail(&evaluation->program);
    else
        evaluation->values[evaluation->depth++] = value;
}

static uint64_t pop(struct evaluation *evaluation)
{
    if (evaluation->depth)
        return evaluation->values[--evaluation->depth];
    cursor_fail(&evaluation->program);
    return 0;
}

/* Those that PLTs, realigned stacks and hand-written assembly are seen to use. */
static uint64_t combine(struct cursor *program, uint8_t operation, uint64_t left, uint64_t right)
{
    switch (operation) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    default:
        cursor_fail(program);
        return 0;
    }
}

static bool operate(struct evaluation *evaluation, const struct frame *frame, uint8_t operation)
{
    struct cursor *program = &evaluation->program;
    uint64_t value = 0;
    bool ok = true;

    if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) {
        value = operation - DW_OP_lit0;
    } else if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31) {
        ok = register_value(frame, operation - DW_OP_breg0, &value);
        value += cursor_sleb(program);
    } else if (operation >= DW_OP_const1u && operation <= DW_OP_const8s) {
        unsigned size = 1U << (operation - DW_OP_const1u) / 2, unused_bits = 64 - 8 * size;
        value = cursor_unsigned(program, size);
        if ((operation - DW_OP_const1u) % 2)
            value = (uint64_t)((int64_t)(value << unused_bits) >> unused_bits);
    } else if (operation == DW_OP_constu || operation == DW_OP_consts) {
        value = cursor_leb(program, operation == DW_OP_consts);
    } else if (operation == DW_OP_plus_uconst) {
        value = pop(evaluation);
        value += cursor_uleb(program);
    } else if (operation == DW_OP_deref) {
        ok = stack_copy_word(frame->stack, pop(evaluation), &value);
    } else if (operation == DW_OP_drop) {
        pop(evaluation);
        return true;
    } else {
        uint64_t right = pop(evaluation);
        value = combine(program, operation, pop(evaluation), right);
    }
    push(evaluation, value);
    return ok;
}

/* Gives a register's value or, for the rules that say so, the place where it is saved. */
static bool evaluate(const struct rule *rule, const struct frame *frame, uint64_t *value)
{
    if (rule->kind == RULE_AT_OFFSET || rule->kind == RULE_IS_OFFSET) {
        *value = frame->address + rule->offset;
        return true;
    }
    if (rule->kind == RULE_REGISTER && register_value(frame, rule->base, value)) {
        *value += rule->offset;
        return true;
    }
    if (rule->kind != RULE_AT_EXPRESSION && rule->kind != RULE_IS_EXPRESSION)
        return false;

    struct evaluation evaluation = {rule_expression(rule), {frame->address}, 1};
    while (evaluation.program.left)
        if (!operate(&evaluation, frame, cursor_byte(&evaluation.program)))
            return false;
    *value = pop(&evaluation);
    return !evaluation.program.failed;
}

static bool recover(unsigned name, const struct rule *rule, const struct frame *frame,
                    uint64_t *value)
{
    if (!evaluate(rule, frame, value))
        return false;
    if (rule->kind != RULE_AT_OFFSET && rule->kind != RULE_AT_EXPRESSION)
        return true;
    /* In an epilogue, compilers go on naming the place that a register has been popped from. */
    if (*value < frame->stack->start && name != UNWIND_PC)
        return register_value(frame, name, value);
    return stack_copy_word(frame->stack, *value, value);
}

enum unwound unwinding_apply(const struct unwinding *unwinding, const struct stack_copy *stack,
                             struct frame_registers *registers)
{
    struct frame frame = {registers, stack, 0};
    struct frame_registers caller = *registers;
    uint64_t frame_address = 0;

    if (unwinding->is_outermost)
        return UNWOUND_TO_END;
    if (!evaluate(&unwinding->frame, &frame, &frame_address))
        return UNWOUND_NOWHERE;

    frame.address = caller.of[ARCH_SP] = frame_address;
    caller.known &= ~(1U << UNWIND_PC);
    for (size_t i = 0; i < unwinding->count; i++) {
        unsigned name = unwinding->changed[i].name;
        if (recover(name, &unwinding->changed[i].rule, &frame, &caller.of[name]))
            caller.known |= 1U << name;
        else
            caller.known &= ~(1U << name);
    }
    if (!(caller.known & 1U << UNWIND_PC) || !(caller.known & 1U << ARCH_SP))
        return UNWOUND_NOWHERE;
    if (!caller.of[UNWIND_PC] && !unwinding->is_of_signal)
        return UNWOUND_TO_END;
    *registers = caller;
    return UNWOUND_TO_CALLER;
}
