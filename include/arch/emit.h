/* Writing machine code, and moving instructions into it. */
#pragma once

#include "arch/instruction.h"

/* How far an instruction has got, when the PC is at some point in its copy. */
enum instruction_stage {
    STAGE_NOT_RUN,
    STAGE_FELL_THROUGH, /* it has run, and the code for that edge has not */
    STAGE_TAKEN,        /* likewise */
    STAGE_DONE,
    STAGE_TRANSLATED, /* it has not run, in translated code */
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
    bool is_borrowing : 1; /* some registers are kept in the thread's state */
    /* What a tool has counted and the thread has yet to run; negative for the reverse. */
    int8_t branches_ahead;
    int16_t instructions_ahead;
};

enum relocation_kind {
    RELOCATE_ADDRESS,      /* the 64 bits of `target` */
    RELOCATE_DISTANCE,     /* a field that is aimed at `target` */
    RELOCATE_LOOKUP,       /* see arch_fill_lookup */
    RELOCATE_LOOKUP_ENTRY, /* for `target`; see arch_fill_lookup_entry */
    RELOCATE_LINK,         /* a field to be aimed at `target` in the copy itself, if in reach */
};

/* What must be filled in again if the copy, or the original code and its data, go elsewhere. */
struct code_relocation {
    uint64_t at, target;
    enum relocation_kind kind;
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
/* Appends bytes for the caller to fill in. */
uint8_t *code_extend(struct code_buffer *copy, size_t size);
void code_emit(struct code_buffer *copy, const void *bytes, size_t size);
/* Appends the 64 bits of an address in the original code. */
void code_emit_address(struct code_buffer *copy, uint64_t address);
/* For data among the code, as a program may have turned alignment checks on. */
void code_align(struct code_buffer *copy, size_t alignment);
void arch_emit_jump(struct code_buffer *copy, uint64_t target);
/* Points a field, the part of a jump that says where it goes, at `target`. False if that is out of
 * reach. */
bool arch_aim(struct code_buffer *copy, uint64_t field, uint64_t target);
/* The same, for the ARCH_FIELD_BYTES of a field that will be at `field` in the program. */
bool arch_fill_field(uint8_t *bytes, uint64_t field, uint64_t target);
/* A push of a word that is kept among the code. Give what the first returns to the second, where
 * control does not reach. */
uint64_t arch_emit_open_push(struct code_buffer *copy);
void arch_emit_pushed(struct code_buffer *copy, uint64_t field, uint64_t word);
/* Leaves the registers as a system call that ends at `next` would have. */
void arch_emit_after_system_call(struct code_buffer *copy, uint64_t next);
void code_buffer_free(struct code_buffer *copy);
