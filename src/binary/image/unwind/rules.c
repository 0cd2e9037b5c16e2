/* Running an unwind entry's program up to one instruction. */
#include "rules.h"

#include <dwarf.h>

enum { MOST_REMEMBERED = 32, PACKED_OPERAND = 0x3f };

struct machine {
    const struct unwind_entry *entry;
    uint64_t location;
    struct frame_rules rules, initial;
    struct frame_rules *remembered;
    size_t depth;
};

static struct rule expression_rule(enum rule_kind kind, struct cursor *program)
{
    struct cursor expression = cursor_take(program, cursor_uleb(program));

    return (struct rule){kind, .expression = expression.at,
                         .expression_size = (uint32_t)expression.left};
}

static struct rule register_rule(uint64_t base, uint64_t offset)
{
    if (base >= UNWIND_REGISTERS)
        return (struct rule){.kind = RULE_UNDEFINED};
    return (struct rule){RULE_REGISTER, (uint8_t)base, .offset = offset};
}

static struct rule read_rule(const struct machine *machine, struct cursor *program,
                             uint8_t operation, uint64_t name)
{
    uint64_t factor = machine->entry->data_factor;

    switch (operation) {
    case DW_CFA_restore_extended:
        return machine->initial.of[name < UNWIND_REGISTERS ? name : 0];
    case DW_CFA_undefined:
        return (struct rule){.kind = RULE_UNDEFINED};
    case DW_CFA_same_value:
        return (struct rule){.kind = RULE_SAME};
    case DW_CFA_offset_extended:
        return (struct rule){RULE_AT_OFFSET, .offset = cursor_uleb(program) * factor};
    case DW_CFA_offset_extended_sf:
        return (struct rule){RULE_AT_OFFSET, .offset = cursor_sleb(program) * factor};
    case DW_CFA_GNU_negative_offset_extended:
        return (struct rule){RULE_AT_OFFSET, .offset = -cursor_uleb(program) * factor};
    case DW_CFA_val_offset:
        return (struct rule){RULE_IS_OFFSET, .offset = cursor_uleb(program) * factor};
    case DW_CFA_val_offset_sf:
        return (struct rule){RULE_IS_OFFSET, .offset = cursor_sleb(program) * factor};
    case DW_CFA_register:
        return register_rule(cursor_uleb(program), 0);
    case DW_CFA_expression:
        return expression_rule(RULE_AT_EXPRESSION, program);
    case DW_CFA_val_expression:
        return expression_rule(RULE_IS_EXPRESSION, program);
    default:
        cursor_fail(program);
        return (struct rule){.kind = RULE_UNDEFINED};
    }
}

/* Rules for vector registers are read and dropped. */
static void change_register(struct machine *machine, struct cursor *program, uint8_t operation,
                            uint64_t name)
{
    struct rule rule = read_rule(machine, program, operation, name);

    if (name < UNWIND_REGISTERS)
        machine->rules.of[name] = rule;
}

static void change_rules(struct machine *machine, struct cursor *program, uint8_t operation)
{
    struct rule *frame = &machine->rules.frame;
    uint64_t factor = machine->entry->data_factor, operand;

    switch (operation) {
    case DW_CFA_nop:
        break;
    case DW_CFA_GNU_args_size:
        cursor_uleb(program);
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        operand = cursor_uleb(program);
        *frame =
            register_rule(operand, operation == DW_CFA_def_cfa ? cursor_uleb(program)
                                                               : cursor_sleb(program) * factor);
        break;
    case DW_CFA_def_cfa_register:
        operand = cursor_uleb(program);
        *frame = frame->kind == RULE_REGISTER ? register_rule(operand, frame->offset)
                                              : (struct rule){.kind = RULE_UNDEFINED};
        break;
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        operand = operation == DW_CFA_def_cfa_offset ? cursor_uleb(program)
                                                     : cursor_sleb(program) * factor;
        *frame = frame->kind == RULE_REGISTER ? register_rule(frame->base, operand)
                                              : (struct rule){.kind = RULE_UNDEFINED};
        break;
    case DW_CFA_def_cfa_expression:
        *frame = expression_rule(RULE_IS_EXPRESSION, program);
        break;
    case DW_CFA_remember_state:
        if (machine->depth == MOST_REMEMBERED)
            cursor_fail(program);
        else
            machine->remembered[machine->depth++] = machine->rules;
        break;
    case DW_CFA_restore_state:
        if (machine->depth == 0)
            cursor_fail(program);
        else
            machine->rules = machine->remembered[--machine->depth];
        break;
    default:
        change_register(machine, program, operation, cursor_uleb(program));
    }
}

static bool run_to(struct machine *machine, struct cursor program, uint64_t address)
{
    uint64_t factor = machine->entry->code_factor;

    while (program.left && machine->location <= address) {
        uint8_t operation = cursor_byte(&program);
        unsigned packed = operation & ~PACKED_OPERAND, operand = operation & PACKED_OPERAND;
        if (packed == DW_CFA_advance_loc)
            machine->location += operand * factor;
        else if (packed == DW_CFA_offset)
            change_register(machine, &program, DW_CFA_offset_extended, operand);
        else if (packed == DW_CFA_restore)
            change_register(machine, &program, DW_CFA_restore_extended, operand);
        else if (operation >= DW_CFA_advance_loc1 && operation <= DW_CFA_advance_loc4)
            machine->location +=
                cursor_unsigned(&program, 1U << (operation - DW_CFA_advance_loc1)) * factor;
        else if (operation == DW_CFA_set_loc)
            machine->location = unwind_pointer(&program, machine->entry->address_encoding);
        else
            change_rules(machine, &program, operation);
    }
    return !program.failed;
}

bool frame_rules_at(struct image *image, uint64_t address, struct frame_rules *out)
{
    struct frame_rules remembered[MOST_REMEMBERED];
    struct unwind_entry entry;
    if (!unwind_entry(image, address, &entry))
        return false;

    struct machine machine = {
        .entry = &entry,
        .location = entry.range.start,
        .rules = {.frame.kind = RULE_UNDEFINED, .is_of_signal = entry.is_of_signal},
        .remembered = remembered};
    if (!run_to(&machine, entry.common_program, address))
        return false;
    machine.initial = machine.rules;
    if (!run_to(&machine, entry.program, address))
        return false;
    *out = machine.rules;
    return true;
}

bool image_frame_at(struct image *image, uint64_t address, struct value_location *out)
{
    struct frame_rules rules;
    if (!frame_rules_at(image, address, &rules) || rules.frame.kind == RULE_UNDEFINED)
        return false;

    uint64_t base = rules.frame.base, offset = rules.frame.offset;
    bool in_memory = false;
    /* Knows "register + offset" and "the word there", which gcc uses when it realigns the stack. */
    if (rules.frame.kind == RULE_IS_EXPRESSION) {
        struct cursor expression = rule_expression(&rules.frame);
        base = cursor_byte(&expression) - (uint64_t)DW_OP_breg0;
        offset = cursor_sleb(&expression);
        in_memory = expression.left != 0;
        if ((in_memory && cursor_byte(&expression) != DW_OP_deref) || expression.failed ||
            expression.left)
            return false;
    }
    if (base >= ARCH_REGISTER_COUNT || (int64_t)offset != (int32_t)offset)
        return false;
    *out = (struct value_location){(enum arch_register)base, (int32_t)offset, in_memory};
    return true;
}
