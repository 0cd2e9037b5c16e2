/* The machine code that joins translated blocks. It reaches the thread's state through gs, and
 * borrows rax, for a target, and rcx. Tests are made with lea and jrcxz, which leave the flags
 * alone. */
#include "arch/agent.h"
#include "arch/translate.h"
#include "asm/breakpoint.h"
#include "encoding.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum { SAVED_RAX = offsetof(struct arch_thread_state, borrowed), SAVED_RCX = SAVED_RAX + 8 };

#define STORE_RAX "\x65\x48\x89\x04\x25"
#define STORE_RCX "\x65\x48\x89\x0c\x25"
#define LOAD_RAX "\x65\x48\x8b\x04\x25"
#define LOAD_RCX "\x65\x48\x8b\x0c\x25"
#define LOAD_BYTE_TO_RCX "\x65\x0f\xb6\x0c\x25"
#define ADD_TO "\x65\x48\x81\x04\x25"

enum { JRCXZ = 0xe3, SHORT_JUMP = 0xeb, LONG_JUMP = 0xe9 };

/* The table may be anywhere, and there is no third register for its address. So most of that goes
 * in the high bits of the index. */
#define LOOKUP                                                                                     \
    "\x48\xb9\0\0\0\0\0\0\0\0" /* movabs $high,%rcx */                                             \
    "\x66\x89\xc1"             /* mov %ax,%cx */                                                   \
    "\xff\x24\xcd\0\0\0\0"     /* jmp *low(,%rcx,8) */
enum { LOOKUP_HIGH = 2, LOOKUP_LOW = 16 };

#define ENTRY                                                                                      \
    "\x48\xb9\0\0\0\0\0\0\0\0" /* movabs $-address,%rcx */                                         \
    "\x48\x8d\x0c\x08"         /* lea (%rax,%rcx),%rcx */                                          \
    "\xe3\x0e"                 /* jrcxz, over the rest */                                          \
    "\xff\x25\0\0\0\0"         /* jmp *0(%rip), or a direct jump */                                \
    "\0\0\0\0\0\0\0\0"         /* the next entry */
enum { ENTRY_ADDRESS = 2, ENTRY_JUMP = 16, ENTRY_NEXT = 22 };

uint64_t arch_emit_link(struct code_buffer *copy, int condition)
{
    const char branch[] = {0x0f, (char)(0x80 | condition), 0};
    const char *opcode = condition == ARCH_NO_CONDITION ? "\xe9" : branch;

    while ((code_here(copy) + strlen(opcode)) % ARCH_CACHE_LINE >
           ARCH_CACHE_LINE - ARCH_FIELD_BYTES)
        X86_EMIT(copy, "\x90");
    return emit_with(copy, opcode, 0);
}

void arch_emit_add(struct code_buffer *copy, size_t slot, unsigned amount, bool may_change_flags)
{
    if (may_change_flags) {
        emit_with(copy, ADD_TO, slot);
        code_emit(copy, &amount, sizeof amount);
        return;
    }
    emit_with(copy, STORE_RCX, SAVED_RCX);
    emit_with(copy, LOAD_RCX, slot);
    emit_with(copy, "\x48\x8d\x89", amount); /* lea amount(%rcx),%rcx */
    emit_with(copy, STORE_RCX, slot);
    emit_with(copy, LOAD_RCX, SAVED_RCX);
}

void arch_emit_borrow(struct code_buffer *copy)
{
    emit_with(copy, STORE_RAX, SAVED_RAX);
    emit_with(copy, STORE_RCX, SAVED_RCX);
}

void arch_emit_target(struct code_buffer *copy, uint64_t address)
{
    arch_emit_borrow(copy);
    X86_EMIT(copy, "\x48\xb8"); /* movabs $address,%rax */
    code_emit_address(copy, address);
}

void arch_fill_lookup(uint8_t *code, uint64_t table)
{
    uint32_t low = table % LOOKUP_BYTES;
    uint64_t high = (table - low) / sizeof(uint64_t);

    memcpy(code + LOOKUP_HIGH, &high, sizeof high);
    memcpy(code + LOOKUP_LOW, &low, sizeof low);
}

void arch_emit_lookup(struct code_buffer *copy, uint64_t table)
{
    size_t start = copy->bytes.count;

    array_push(&copy->relocations, {.at = code_here(copy), .kind = RELOCATE_LOOKUP});
    X86_EMIT(copy, LOOKUP);
    arch_fill_lookup(copy->bytes.items + start, table);
}

/* Jumps over what follows, up to end_skip, if rcx is 0. */
static size_t skip_if_zero(struct code_buffer *copy)
{
    code_emit(copy, (uint8_t[]){JRCXZ, 0}, 2);
    return copy->bytes.count;
}

static void end_skip(struct code_buffer *copy, size_t from)
{
    copy->bytes.items[from - 1] = (uint8_t)(copy->bytes.count - from);
}

void arch_fill_lookup_entry(uint8_t *code, uint64_t entry, uint64_t address, uint64_t next)
{
    uint64_t negated = -address;

    memcpy(code + ENTRY_ADDRESS, &negated, sizeof negated);
    memcpy(code + ENTRY_NEXT, &next, sizeof next);
    if (arch_fill_field(code + ENTRY_JUMP + 1, entry + ENTRY_JUMP + 1, next))
        code[ENTRY_JUMP] = LONG_JUMP;
}

void arch_emit_lookup_entry(struct code_buffer *copy, uint64_t address, uint64_t next)
{
    size_t start = copy->bytes.count;

    array_push(&copy->relocations, {code_here(copy), address, RELOCATE_LOOKUP_ENTRY});
    X86_EMIT(copy, ENTRY);
    if (next)
        arch_fill_lookup_entry(copy->bytes.items + start, copy->address + start, address, next);
    emit_with(copy, LOAD_RAX, SAVED_RAX);
    emit_with(copy, LOAD_RCX, SAVED_RCX);
}

uint64_t arch_emit_if_zero(struct code_buffer *copy, size_t slot)
{
    emit_with(copy, STORE_RCX, SAVED_RCX);
    emit_with(copy, LOAD_BYTE_TO_RCX, slot);

    size_t zero = skip_if_zero(copy);
    uint64_t field = arch_emit_link(copy, ARCH_NO_CONDITION);
    end_skip(copy, zero);
    emit_with(copy, LOAD_RCX, SAVED_RCX);
    return field;
}

void arch_emit_end_if(struct code_buffer *copy, uint64_t field)
{
    arch_aim(copy, field, code_here(copy));
    emit_with(copy, LOAD_RCX, SAVED_RCX);
}

/* A PC between the breakpoint and the jump has hit it, and can have got there in no other way. The
 * jump is for a thread whose tracer dies during that stop. */
uint64_t arch_emit_exit_stub(struct code_buffer *copy, bool may_clobber)
{
    uint64_t start = code_here(copy);

    if (!may_clobber)
        emit_with(copy, STORE_RCX, SAVED_RCX);
    emit_with(copy, LOAD_RCX, X86_STATE_TRACER);
    emit_with(copy, "\x8b\x09\x8d\x89", -FUTEX_OWNER_DIED); /* mov (%rcx),%ecx; lea N(%rcx),%ecx */

    size_t died = skip_if_zero(copy);
    if (!may_clobber)
        emit_with(copy, LOAD_RCX, SAVED_RCX);

    uint64_t breakpoint = code_here(copy);
    X86_EMIT(copy, "\xcc\x90");
    code_emit(copy, (uint8_t[]){SHORT_JUMP, (uint8_t)(start - code_here(copy) - 2)}, 2);
    end_skip(copy, died);
    if (!may_clobber)
        emit_with(copy, LOAD_RCX, SAVED_RCX);
    return breakpoint;
}

void arch_emit_jump_to_target(struct code_buffer *copy)
{
    emit_with(copy, STORE_RAX, X86_STATE_SAVED_SP);
    emit_with(copy, LOAD_RAX, SAVED_RAX);
    emit_with(copy, LOAD_RCX, SAVED_RCX);
    emit_with(copy, "\x65\xff\x24\x25", X86_STATE_SAVED_SP); /* jmp */
}

/* The system call is about to overwrite rcx anyway. */
uint64_t arch_emit_system_call_check(struct code_buffer *copy, const uint32_t *numbers,
                                     size_t count)
{
    enum { TEST_BYTES = 8 };
    size_t start = copy->bytes.count;

    for (size_t i = 0; i <= count; i++) {
        uint32_t number = i < count ? numbers[i] : SYS_arch_prctl;
        emit_with(copy, "\x8d\x88", -number); /* lea -number(%rax),%ecx */
        skip_if_zero(copy);
    }

    uint64_t field = arch_emit_link(copy, ARCH_NO_CONDITION);
    for (size_t i = 0; i <= count; i++)
        end_skip(copy, start + (i + 1) * TEST_BYTES);
    return field;
}

const char *arch_system_call_conflict(struct system_call call)
{
    enum { SET_GS = 0x1001, GET_GS = 0x1004, ENABLE_SHADOW_STACK = 0x5001 };

    if (call.number != SYS_arch_prctl)
        return NULL;
    if (call.args[0] == SET_GS || call.args[0] == GET_GS)
        return "the program uses the gs base";
    return call.args[0] == ENABLE_SHADOW_STACK ? "the program turns a shadow stack on" : NULL;
}

size_t arch_patch_size(const uint8_t *code, size_t size, uint64_t address, uint64_t *target)
{
    struct instruction jump;

    if (code[0] == SHORT_JUMP)
        return size > 1 ? 2 : 1;
    if (code[0] != LONG_JUMP || !arch_decode(code, size, address, &jump))
        return code[0] == *ARCH_BREAKPOINT;
    *target = jump.target;
    return jump.length;
}

uint64_t arch_lookup_target(const cpu_registers *regs)
{
    return regs->rax;
}
