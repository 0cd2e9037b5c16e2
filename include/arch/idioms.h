/* The idioms of compilers and linkers, known by their bytes. Where a length is asked for, the
 * cursor is at an instruction of that length. */
#pragma once

#include "arch/instruction.h"
#include "base/cursor.h"

/* The slot that a PLT stub jumps through, or 0. Moves the cursor past the stub. */
uint64_t arch_slot_of_stub(struct cursor *code);
/* The slot that an indirect call goes through, or 0 if that depends on the registers. */
uint64_t arch_slot_of_call(struct cursor code);
/* The target of code that is nothing but a jump, or 0. */
uint64_t arch_only_jumps_to(struct cursor code);
/* The target or the slot of a call that ends just before `end`, which is at `address`; else 0. It
 * reads back ARCH_GOT_CALL_BYTES. */
uint64_t arch_call_before(const uint8_t *end, uint64_t address);

/* Whether an indirect call or jump goes through the GOT. */
bool arch_goes_by_got(struct cursor code, size_t length);
bool arch_stores_byte_of_one(struct cursor code, size_t length);
/* Whether a return just after the instruction would go where it says. */
bool arch_pushes_return_address(struct cursor code, size_t length);
/* Whether a jump may skip the first byte, as glibc does in a program of one thread. */
bool arch_has_optional_prefix(struct cursor code);
/* The length of the shortest kind of padding, if the code starts with that; else 0. */
size_t arch_leading_nop(struct cursor code);

/* The functions by which hardened code returns, or jumps indirectly. */
enum thunk { THUNK_NONE, THUNK_RETURN, THUNK_INDIRECT };

enum thunk arch_thunk_named(const char *name);

/* ---- Searches ---- They look at every byte, which is several times quicker than decoding, and may
 * find what is no instruction. */

/* Moves the cursor to the next PLT stub, at or after it. */
bool arch_search_stub(struct cursor *code);
/* The next call, jump or branch from offset `*at` that can reach another function, or a jump that
 * may go by a table. Fills in its address, kind and target. */
bool arch_search_transfer(struct cursor code, size_t *at, struct instruction *out);
/* The end of the next instruction that refers to `target` by its distance, or with `or_absolute`
 * by its address too; 0 if there is none. The next search goes on from there. */
uint64_t arch_search_reference(struct cursor *code, uint64_t target, bool or_absolute);
