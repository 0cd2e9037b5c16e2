/* Running an unwind entry's program to learn the frame address. Rules for registers are skipped. */
#include "unwind.h"

#include <dwarf.h>

enum { MOST_REMEMBERED = 32, PACKED_OPERAND = 0x3f };

struct rule {
    uint64_t base, offset;
    bool in_memory, is_known;
};

struct machine {
    const struct unwind_entry *entry;
    uint64_t location;
    struct rule rule;
    struct rule remembered[MOST_REMEMBERED];
    size_t depth;
};

/* Knows "register + offset" and "the word there", which gcc uses when it realigns the stack. */
static struct rule rule_of_expression(struct cursor expression)
{
    uint8_t operation = cursor_byte(&expression);
    struct rule rule = {.base = operation - (uint64_t)DW_OP_breg0};

    rule.offset = cursor_sleb(&expression);
    rule.in_memory = expression.left != 0;
    if (rule.in_memory && cursor_byte(&expression) != DW_OP_deref)
        return rule;
    rule.is_known = !expression.failed && !expression.left;
    return rule;
}

static void skip_register_rule(struct cursor *program, uint8_t operation)
{
    switch (operation) {
    case DW_CFA_nop:
        break;
    case DW_CFA_restore_extended:
    case DW_CFA_undefined:
    case DW_CFA_same_value:
    case DW_CFA_GNU_args_size:
        cursor_uleb(program);
        break;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
    case DW_CFA_GNU_negative_offset_extended:
        cursor_uleb(program);
        cursor_uleb(program);
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        cursor_uleb(program);
        cursor_skip(program, cursor_uleb(program));
        break;
    default:
        cursor_fail(program);
    }
}

static void change_rule(struct machine *machine, struct cursor *program, uint8_t operation)
{
    struct rule *rule = &machine->rule;
    uint64_t factor = machine->entry->data_factor;

    switch (operation) {
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        *rule = (struct rule){.base = cursor_uleb(program), .is_known = true};
        rule->offset =
            operation == DW_CFA_def_cfa ? cursor_uleb(program) : cursor_sleb(program) * factor;
        break;
    case DW_CFA_def_cfa_register:
        rule->base = cursor_uleb(program);
        rule->is_known &= !rule->in_memory;
        break;
    case DW_CFA_def_cfa_offset:
        rule->offset = cursor_uleb(program);
        break;
    case DW_CFA_def_cfa_offset_sf:
        rule->offset = cursor_sleb(program) * factor;
        break;
    case DW_CFA_def_cfa_expression:
        *rule = rule_of_expression(cursor_take(program, cursor_uleb(program)));
        break;
    case DW_CFA_remember_state:
        if (machine->depth == MOST_REMEMBERED)
            cursor_fail(program);
        else
            machine->remembered[machine->depth++] = *rule;
        break;
    case DW_CFA_restore_state:
        if (machine->depth == 0)
            cursor_fail(program);
        else
            *rule = machine->remembered[--machine->depth];
        break;
    default:
        skip_register_rule(program, operation);
    }
}

static bool run_to(struct machine *machine, struct cursor program, uint64_t address)
{
    uint64_t factor = machine->entry->code_factor;

    while (program.left && machine->location <= address) {
        uint8_t operation = cursor_byte(&program);
        unsigned packed = operation & ~PACKED_OPERAND;
        if (packed == DW_CFA_advance_loc)
            machine->location += (operation & PACKED_OPERAND) * factor;
        else if (packed == DW_CFA_offset)
            cursor_uleb(&program);
        else if (operation >= DW_CFA_advance_loc1 && operation <= DW_CFA_advance_loc4)
            machine->location +=
                cursor_unsigned(&program, 1U << (operation - DW_CFA_advance_loc1)) * factor;
        else if (operation == DW_CFA_set_loc)
            machine->location = unwind_pointer(&program, machine->entry->address_encoding);
        else if (packed != DW_CFA_restore)
            change_rule(machine, &program, operation);
    }
    return !program.failed;
}

bool image_frame_at(struct image *image, uint64_t address, struct x86_value *out)
{
    struct unwind_entry entry;
    if (!unwind_entry(image, address, &entry))
        return false;

    struct machine machine = {.entry = &entry, .location = entry.range.start};
    if (!run_to(&machine, entry.common_program, address) ||
        !run_to(&machine, entry.program, address))
        return false;

    struct rule rule = machine.rule;
    if (!rule.is_known || rule.base >= X86_REGISTER_COUNT ||
        (int64_t)rule.offset != (int32_t)rule.offset)
        return false;
    *out = (struct x86_value){(enum x86_register)rule.base, (int32_t)rule.offset, rule.in_memory};
    return true;
}
