/* What the instruction at a cursor tells of where an indirect jump goes. */
#pragma once

#include "arch/instruction.h"
#include "base/cursor.h"

/* What an address leads to. The last two are tables: of 32-bit offsets from the table's start, or
 * of addresses. */
enum address_form { FORM_DATA, FORM_LABEL, FORM_OFFSETS, FORM_POINTERS };

enum { LONGEST_TABLE = 1 << 16 };

struct address_use {
    uint64_t address;
    bool is_loaded;          /* the address itself, and not what is there */
    enum arch_register into; /* or ARCH_REGISTER_COUNT */
};

/* False if the instruction mentions no address. */
bool arch_address_used(struct cursor code, struct address_use *out);
/* A bit for each; all of them if it cannot be decoded. */
uint32_t arch_registers_written(struct cursor code);

/* What the straight run of code before a jump tells of it. Starts zeroed. */
struct jump_trace {
    uint32_t needed;      /* a bit for each register whose value, before the run, feeds the jump */
    uint64_t fed_by[8];   /* the addresses of instructions that mention an address */
    size_t fed_count;     /* how many */
    uint64_t entry_count; /* by the bounds check, or 0 */
    bool adds, indexes;
    bool has_begun;
    uint16_t branch; /* the mnemonic of the last that was passed */
};

/* Takes the jump, and then each instruction before it. False once the run has ended. */
bool arch_trace_jump(struct jump_trace *trace, struct cursor code);

/* A state machine's first instructions, run on paper in state 0. Starts zeroed. */
struct dispatch {
    bool is_state[ARCH_REGISTER_COUNT + 1]; /* the register holds the state */
    bool has_decided;
    bool is_compared; /* the flags are those of 0 less `operand` */
    int64_t operand;
    uint64_t table;
    bool has_indexed;
};

void arch_dispatch_run(struct dispatch *dispatch, struct cursor code);
/* Where a branch or an indirect jump goes: to a label, or by the first entry of a table. FORM_DATA
 * if that is not known. */
enum address_form arch_dispatch_decide(const struct dispatch *dispatch, struct cursor code,
                                       uint64_t *address);
