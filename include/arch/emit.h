/* Writing machine code, and moving instructions into it. */
#ifndef FNSTAT_ARCH_EMIT_H
#define FNSTAT_ARCH_EMIT_H

#include "arch/instruction.h"

/* How far an instruction has got, when the PC is at some point in its copy. */
enum instruction_stage {
    STAGE_NOT_RUN,
    STAGE_FELL_THROUGH, /* it has run, and the code for that edge has not */
    STAGE_TAKEN,        /* likewise */
    STAGE_DONE,
    STAGE_TRANSLATED, /* it has not run, in code that counts */
    STAGE_IN_PROBE,   /* in code that the caller added, from which there is only the way forward */
};

/* What a PC in a copy stands for. Every instruction of a copy has one. */
struct pc_map_entry {
    uint64_t at;
    uint64_t source; /* the instruction that was moved */
    uint64_t origin; /* where the program goes on, if it leaves the copy here */
    enum instruction_stage stage;
    uint8_t pushed; /* bytes to pop, if it does */

    /* In translated code. */
    bool has_fired : 1;    /* the instruction's probes have */
    bool is_borrowing : 1; /* rax and rcx are saved elsewhere */
    int8_t branches_ahead; /* counted, but not run */
    int16_t instructions_ahead;
};

/* A field of a copy that refers to the original code or its data. */
struct code_relocation {
    uint64_t field;
    bool is_relative; /* a distance of 32 bits; otherwise an address of 64 */
};

/* Code being written for `address`. Start with no bytes or PC map entries. */
struct code_buffer {
    uint64_t address;
    ARRAY(uint8_t) bytes;
    ARRAY(struct pc_map_entry) pc_map;
    ARRAY(struct code_relocation) relocations;
    /* May be NULL. Gives the place to go in place of an address that the code jumps or falls to. */
    uint64_t (*redirect)(const void *context, uint64_t address);
    const void *context;
};

/* The address of the next byte. */
static inline uint64_t code_here(const struct code_buffer *copy)
{
    return copy->address + copy->bytes.count;
}

/* Lets the caller put code on the edges out of a moved instruction. */
struct edge_emitter {
    bool fell_through, taken;
    void (*emit)(struct code_buffer *copy, enum instruction_stage edge, void *context);
    void *context;
};

/* The most that arch_move and arch_jump_back add, apart from the code on edges. */
enum { ARCH_LONGEST_MOVE = 64 };

/* Appends code that does what the instruction does in place, and falls through if it would.
 * A call pushes its original return address. `edges` may be NULL. */
bool arch_move(struct code_buffer *copy, const uint8_t *code, size_t size, uint64_t address,
               const struct edge_emitter *edges, struct instruction *moved, struct error *err);
/* Appends a jump to what follows the instruction, unless it never falls through. */
void arch_jump_back(struct code_buffer *copy, const struct instruction *moved);
void code_emit(struct code_buffer *copy, const void *bytes, size_t size);
/* Appends the 64 bits of an address in the original code. */
void code_emit_address(struct code_buffer *copy, uint64_t address);
/* The same for a string literal, without its NUL. */
#define X86_EMIT(copy, text) code_emit(copy, text, sizeof(text) - 1)
/* For data among the code, as a program may have turned alignment checks on. */
void code_align(struct code_buffer *copy, size_t alignment);
void arch_emit_jump(struct code_buffer *copy, uint64_t target);
/* Points a 32-bit field that ends its instruction at `target`. False if that is out of reach. */
bool arch_aim(struct code_buffer *copy, uint64_t field, uint64_t target);
/* A push of a word that is kept among the code. Give what the first returns to the second, where
 * control does not reach. */
uint64_t arch_emit_open_push(struct code_buffer *copy);
void arch_emit_pushed(struct code_buffer *copy, uint64_t field, uint64_t word);
/* Sets rcx as a `syscall` that ends at `next` would have. */
void arch_emit_after_system_call(struct code_buffer *copy, uint64_t next);
void code_buffer_free(struct code_buffer *copy);

/* ---- Translating instructions ---- */

enum { ARCH_NO_CONDITION = -1 };

struct examined_instruction {
    struct instruction instruction;
    const char *name;
    int condition;   /* the low bits of a jcc's opcode */
    uint16_t popped; /* by a `ret`, beyond its address */
    bool sets_all_flags, reads_flags;
    bool
        is_foreign; /* it leaves the flat 64-bit world, starts a transaction, or uses the gs base */
};

bool arch_examine(const uint8_t *code, size_t size, uint64_t address,
                  struct examined_instruction *out);
/* Appends a load into rax of the target of an indirect jump or call. */
bool arch_load_target(struct code_buffer *copy, const uint8_t *code, size_t size, uint64_t address);

#endif
