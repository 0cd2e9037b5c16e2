/* What a translator needs beyond moving instructions: which flags are in use, transfers of control
 * taken apart, and the code that joins translated blocks.
 *
 * That code changes no flag and no register of the program's. It may borrow registers, which it
 * keeps meanwhile in the thread's state; a `slot` is an offset in that state. */
#pragma once

#include "arch/emit.h"
#include "arch/system_call.h"

/* ---- The program's instructions ---- */

enum { ARCH_NO_CONDITION = -1 };

struct examined_instruction {
    struct instruction instruction;
    const uint8_t *code;
    const char *name;
    int condition; /* of a branch that arch_emit_link can stand for, or ARCH_NO_CONDITION */
    bool sets_all_flags, reads_flags;
    bool is_untranslatable;
};

bool arch_examine(const uint8_t *code, size_t size, uint64_t address,
                  struct examined_instruction *out);
/* With registers borrowed: loads the target of a return, or of an indirect jump or call. A return
 * pops its address. */
bool arch_emit_load_target(struct code_buffer *copy, const struct examined_instruction *examined);
/* What follows is run if the branch is taken. Returns the field of the jump that is made if not. */
uint64_t arch_emit_open_branch(struct code_buffer *copy, const struct examined_instruction *insn);
/* What follows is run only before these system calls, and those that may have a conflict. Returns
 * the field of the jump that the others take. */
uint64_t arch_emit_system_call_check(struct code_buffer *copy, const uint32_t *numbers,
                                     size_t count);
/* Why translated code could not run on after the call, or NULL. */
const char *arch_system_call_conflict(struct system_call call);
/* How many bytes at `code` look like a patch of ours, a breakpoint or a jump; or 0. `target` is set
 * only for a jump of ARCH_JUMP_BYTES. */
size_t arch_patch_size(const uint8_t *code, size_t size, uint64_t address, uint64_t *target);

/* ---- Links and exits ---- */

/* A jump that can be aimed again while other threads run it, as long as the code keeps its place
 * within ARCH_CACHE_LINE. Returns its field. */
uint64_t arch_emit_link(struct code_buffer *copy, int condition);
/* Returns the address of a breakpoint. What follows is run instead once the tracer has died.
 * `may_clobber` holds while registers are borrowed, and just before a system call. */
uint64_t arch_emit_exit_stub(struct code_buffer *copy, bool may_clobber);
/* What follows is run only if the byte in the slot is 0, up to arch_emit_end_if of the result. */
uint64_t arch_emit_if_zero(struct code_buffer *copy, size_t slot);
void arch_emit_end_if(struct code_buffer *copy, uint64_t field);

/* ---- Indirect branch lookup ---- The target's low bits pick a word of a table, which leads to a
 * chain of entries. Each entry tests for one address. Registers are borrowed all the way. */

enum { LOOKUP_SLOTS = 1 << 16, LOOKUP_BYTES = LOOKUP_SLOTS * sizeof(uint64_t) };

void arch_emit_borrow(struct code_buffer *copy);
/* The same, and makes an address in the original code the target. */
void arch_emit_target(struct code_buffer *copy, uint64_t address);
/* With 0 for `table`, it is left to be filled in. */
void arch_emit_lookup(struct code_buffer *copy, uint64_t table);
void arch_fill_lookup(uint8_t *code, uint64_t table);
/* It falls through, with the registers given back, if the target is `address`. With 0 for `next`,
 * it is left to be filled in. */
void arch_emit_lookup_entry(struct code_buffer *copy, uint64_t address, uint64_t next);
/* For one that will be at `entry` in the program. */
void arch_fill_lookup_entry(uint8_t *code, uint64_t entry, uint64_t address, uint64_t next);
/* Gives the registers back and goes to the target itself. */
void arch_emit_jump_to_target(struct code_buffer *copy);
/* Of a thread that has stopped at the end of a chain. */
uint64_t arch_lookup_target(const cpu_registers *regs);

/* ---- For tools ---- */

/* Adds to the 64 bits in a slot. It is several times shorter if it may change the flags. */
void arch_emit_add(struct code_buffer *copy, size_t slot, unsigned amount, bool may_change_flags);
