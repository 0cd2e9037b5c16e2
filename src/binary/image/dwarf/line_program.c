/* Running a unit's line program. libdw sorts all sequences into one list, where the rows of
 * discarded functions, which the linker places at 0, mix with those of real code. */
#include "debug_info.h"

/* A run of rows with rising addresses. */
struct sequence {
    uint64_t start;
    size_t first, count;
};

struct machine {
    const struct debug_info *info;
    const struct unit *unit;
    const struct line_table *table;
    struct cursor program;
    struct line_row row;
    uint64_t file;
    line_rows rows;
    size_t first_open; /* the first row of the sequence that has not ended */
    ARRAY(struct sequence) sequences;
};

static void start_sequence(struct machine *machine)
{
    machine->row =
        (struct line_row){.position.line = 1, .is_statement = machine->table->starts_as_statement};
    machine->file = 1;
    machine->first_open = machine->rows.count;
}

static void add_row(struct machine *machine)
{
    const struct line_table *table = machine->table;

    machine->row.position.file =
        machine->file < table->files.count ? table->files.items[machine->file] : NULL;
    array_push(&machine->rows, machine->row);
}

static void end_sequence(struct machine *machine)
{
    line_rows *rows = &machine->rows;
    size_t first = machine->first_open;

    /* A row at the very end describes no instruction, and would seem to be the next function's. */
    while (rows->count > first && rows->items[rows->count - 1].address >= machine->row.address)
        rows->count--;

    uint64_t start = rows->count > first ? rows->items[first].address : 0;
    if (image_holds_code(machine->info->image,
                         (struct address_range){start, machine->row.address}) &&
        !unit_lost_code(machine->info, machine->unit, start))
        array_push(&machine->sequences, (struct sequence){start, first, rows->count - first});
    start_sequence(machine);
}

static void run_extended(struct machine *machine)
{
    struct cursor operands = cursor_take(&machine->program, cursor_uleb(&machine->program));
    uint8_t operation = cursor_byte(&operands);

    if (operation == DW_LNE_end_sequence)
        end_sequence(machine);
    else if (operation == DW_LNE_set_address)
        machine->row.address = cursor_unsigned(&operands, operands.left);
}

static uint64_t advance_of(const struct line_table *table, unsigned special)
{
    return (uint64_t)((special - table->first_special) / table->line_range) *
           table->instruction_size;
}

static void run_standard(struct machine *machine, uint8_t operation)
{
    const struct line_table *table = machine->table;
    struct cursor *program = &machine->program;
    struct line_row *row = &machine->row;

    switch (operation) {
    case DW_LNS_copy:
        add_row(machine);
        break;
    case DW_LNS_advance_pc:
        row->address += cursor_uleb(program) * table->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->position.line += (unsigned)cursor_sleb(program);
        break;
    case DW_LNS_set_file:
        machine->file = cursor_uleb(program);
        break;
    case DW_LNS_set_column:
        row->position.column = (unsigned)cursor_uleb(program);
        break;
    case DW_LNS_negate_stmt:
        row->is_statement = !row->is_statement;
        break;
    case DW_LNS_const_add_pc:
        row->address += advance_of(table, UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_unsigned(program, 2);
        break;
    default:
        for (unsigned i = 0; i < table->operand_counts.data[operation - 1]; i++)
            cursor_uleb(program);
    }
}

static void run(struct machine *machine)
{
    const struct line_table *table = machine->table;

    start_sequence(machine);
    while (machine->program.left) {
        uint8_t operation = cursor_byte(&machine->program);
        if (operation >= table->first_special) {
            machine->row.address += advance_of(table, operation);
            machine->row.position.line +=
                (unsigned)(table->line_base +
                           (operation - table->first_special) % table->line_range);
            add_row(machine);
        } else if (operation == 0) {
            run_extended(machine);
        } else {
            run_standard(machine, operation);
        }
    }
}

const line_rows *line_table_rows(struct debug_info *info, const struct unit *unit)
{
    static const line_rows none;
    struct line_table *table = line_table_of(info, unit->die.cu);
    if (!table || table->has_rows)
        return table ? &table->rows : &none;

    struct machine machine = {info, unit, table, .program = table->program};
    run(&machine);
    array_sort(&machine.sequences, compare_addresses);

    uint64_t reached = 0; /* of sequences that overlap, as folded functions' do, one is kept */
    array_each (sequence, &machine.sequences) {
        if (sequence->start <= reached)
            continue;
        for (size_t i = sequence->first; i < sequence->first + sequence->count; i++) {
            if (machine.rows.items[i].address >= reached) {
                reached = machine.rows.items[i].address;
                array_push(&table->rows, machine.rows.items[i]);
            }
        }
    }
    array_free(&machine.rows);
    array_free(&machine.sequences);
    image_keep(info->image, table->rows.items);
    table->has_rows = true;
    return &table->rows;
}
