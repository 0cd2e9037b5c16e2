/* The machine code that translations are put together from. Scratch space and the counts are in
 * the thread's block, through gs. Tests are made with lea and jrcxz, which leave the flags alone.
 */
#include "state.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

#define SAVED_RAX offsetof(struct agent_thread_state, saved_rax)
#define SAVED_RCX offsetof(struct agent_thread_state, saved_rcx)

#define STORE_RAX "\x65\x48\x89\x04\x25"
#define STORE_RCX "\x65\x48\x89\x0c\x25"
#define LOAD_RAX "\x65\x48\x8b\x04\x25"
#define LOAD_RCX "\x65\x48\x8b\x0c\x25"
#define LOAD_BYTE_TO_RCX "\x65\x0f\xb6\x0c\x25"
#define ADD_TO "\x65\x48\x81\x04\x25"

enum { JRCXZ = 0xe3, SHORT_JUMP = 0xeb };

/* The table may be anywhere, and there is no third register for its address. So most of that goes
 * in the high bits of the index. */
#define DISPATCH                                                                                   \
    "\x48\xb9\0\0\0\0\0\0\0\0" /* movabs $high,%rcx */                                             \
    "\x66\x89\xc1"             /* mov %ax,%cx */                                                   \
    "\xff\x24\xcd\0\0\0\0"     /* jmp *low(,%rcx,8) */
enum { DISPATCH_HIGH = 2, DISPATCH_LOW = 16 };

#define ENTRY                                                                                      \
    "\x48\xb9\0\0\0\0\0\0\0\0" /* movabs $-address,%rcx */                                         \
    "\x48\x8d\x0c\x08"         /* lea (%rax,%rcx),%rcx */                                          \
    "\xe3\x0e"                 /* jrcxz, over the rest */                                          \
    "\xff\x25\0\0\0\0"         /* jmp *0(%rip), or a direct jump */                                \
    "\0\0\0\0\0\0\0\0"         /* the next entry */
enum { ENTRY_ADDRESS = 2, ENTRY_JUMP = 16, ENTRY_NEXT = 22 };

static void emit_32(struct code_buffer *copy, uint64_t value)
{
    code_emit(copy, &value, sizeof(uint32_t));
}

static void emit_at_gs(struct code_buffer *copy, const char *opcode, size_t offset)
{
    code_emit(copy, opcode, strlen(opcode));
    emit_32(copy, offset);
}

uint64_t emit_open_jump(struct code_buffer *copy, int condition)
{
    size_t opcode_size = condition == ARCH_NO_CONDITION ? 1 : 2;

    /* It may be aimed again while other threads run it. */
    while ((code_here(copy) + opcode_size) % CACHE_LINE > CACHE_LINE - sizeof(uint32_t))
        X86_EMIT(copy, "\x90");
    if (condition == ARCH_NO_CONDITION)
        X86_EMIT(copy, "\xe9");
    else
        code_emit(copy, (uint8_t[]){0x0f, (uint8_t)(0x80 | condition)}, 2);
    emit_32(copy, 0);
    return code_here(copy) - sizeof(uint32_t);
}

static void emit_add(struct code_buffer *copy, unsigned slot, unsigned amount,
                     bool may_change_flags)
{
    size_t offset = offsetof(struct agent_thread_state, meter.blocks) + slot * sizeof(uint64_t);

    if (may_change_flags) {
        emit_at_gs(copy, ADD_TO, offset);
        emit_32(copy, amount);
        return;
    }
    emit_at_gs(copy, STORE_RCX, SAVED_RCX);
    emit_at_gs(copy, LOAD_RCX, offset);
    X86_EMIT(copy, "\x48\x8d\x89"); /* lea amount(%rcx),%rcx */
    emit_32(copy, amount);
    emit_at_gs(copy, STORE_RCX, offset);
    emit_at_gs(copy, LOAD_RCX, SAVED_RCX);
}

void emit_count(struct code_buffer *copy, unsigned instructions, bool ends_in_branch,
                bool may_change_flags)
{
    unsigned slot = !ends_in_branch ? 0 : instructions < METER_BLOCK_SLOTS ? instructions : 1;

    if (slot)
        emit_add(copy, slot, 1, may_change_flags);
    if (instructions > slot)
        emit_add(copy, 0, instructions - slot, may_change_flags);
}

void emit_borrow(struct code_buffer *copy)
{
    emit_at_gs(copy, STORE_RAX, SAVED_RAX);
    emit_at_gs(copy, STORE_RCX, SAVED_RCX);
}

void emit_target(struct code_buffer *copy, uint64_t address)
{
    emit_borrow(copy);
    X86_EMIT(copy, "\x48\xb8"); /* movabs $address,%rax */
    code_emit_address(copy, address);
}

void emit_fill_dispatch(uint8_t *code, uint64_t table)
{
    uint32_t low = table % TABLE_BYTES;
    uint64_t high = (table - low) / sizeof(uint64_t);

    memcpy(code + DISPATCH_HIGH, &high, sizeof high);
    memcpy(code + DISPATCH_LOW, &low, sizeof low);
}

void emit_dispatch(struct code_buffer *copy, uint64_t table)
{
    size_t start = copy->bytes.count;

    X86_EMIT(copy, DISPATCH);
    emit_fill_dispatch(copy->bytes.items + start, table);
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

void emit_fill_entry(uint8_t *code, uint64_t entry, uint64_t address, uint64_t next_entry)
{
    int64_t distance = (int64_t)(next_entry - entry - ENTRY_JUMP - ARCH_JUMP_BYTES);
    uint64_t negated = -address;

    memcpy(code + ENTRY_ADDRESS, &negated, sizeof negated);
    memcpy(code + ENTRY_NEXT, &next_entry, sizeof next_entry);
    if (distance == (int32_t)distance) {
        code[ENTRY_JUMP] = X86_LONG_JUMP;
        memcpy(code + ENTRY_JUMP + 1, &distance, sizeof(int32_t));
    }
}

void emit_entry(struct code_buffer *copy, uint64_t address, uint64_t next_entry)
{
    size_t start = copy->bytes.count;

    X86_EMIT(copy, ENTRY);
    if (next_entry)
        emit_fill_entry(copy->bytes.items + start, copy->address + start, address, next_entry);
    emit_at_gs(copy, LOAD_RAX, SAVED_RAX);
    emit_at_gs(copy, LOAD_RCX, SAVED_RCX);
}

uint64_t emit_if_closed(struct code_buffer *copy)
{
    emit_at_gs(copy, STORE_RCX, SAVED_RCX);
    emit_at_gs(copy, LOAD_BYTE_TO_RCX, offsetof(struct agent_thread_state, in_interval));

    size_t closed = skip_if_zero(copy);
    uint64_t field = emit_open_jump(copy, ARCH_NO_CONDITION);
    end_skip(copy, closed);
    emit_at_gs(copy, LOAD_RCX, SAVED_RCX);
    return field;
}

void emit_end_closed(struct code_buffer *copy, uint64_t field)
{
    arch_aim(copy, field, code_here(copy));
    emit_at_gs(copy, LOAD_RCX, SAVED_RCX);
}

/* A PC between the breakpoint and the jump has hit it, and can have got there in no other way. The
 * jump is for a thread whose tracer dies during that stop. */
uint64_t emit_trapdoor(struct code_buffer *copy, bool may_change_rcx)
{
    uint64_t start = code_here(copy);

    if (!may_change_rcx)
        emit_at_gs(copy, STORE_RCX, SAVED_RCX);
    emit_at_gs(copy, LOAD_RCX, offsetof(struct agent_thread_state, tracer));
    X86_EMIT(copy, "\x8b\x09\x8d\x89"); /* mov (%rcx),%ecx; lea -FUTEX_OWNER_DIED(%rcx),%ecx */
    emit_32(copy, -(uint64_t)FUTEX_OWNER_DIED);

    size_t died = skip_if_zero(copy);
    if (!may_change_rcx)
        emit_at_gs(copy, LOAD_RCX, SAVED_RCX);

    uint64_t breakpoint = code_here(copy);
    X86_EMIT(copy, "\xcc\x90");
    code_emit(copy, (uint8_t[]){SHORT_JUMP, (uint8_t)(start - code_here(copy) - 2)}, 2);
    end_skip(copy, died);
    if (!may_change_rcx)
        emit_at_gs(copy, LOAD_RCX, SAVED_RCX);
    return breakpoint;
}

void emit_jump_to_target(struct code_buffer *copy)
{
    emit_at_gs(copy, STORE_RAX, AGENT_SAVED_SP);
    emit_at_gs(copy, LOAD_RAX, SAVED_RAX);
    emit_at_gs(copy, LOAD_RCX, SAVED_RCX);
    emit_at_gs(copy, "\x65\xff\x24\x25", AGENT_SAVED_SP); /* jmp */
}

/* The system call is about to overwrite rcx anyway. */
uint64_t emit_system_call_check(struct code_buffer *copy)
{
    static const uint32_t followed[] = {SYS_rt_sigreturn, SYS_rt_sigprocmask, SYS_rt_sigaction,
                                        SYS_mprotect,     SYS_arch_prctl,     SYS_pkey_mprotect,
                                        SYS_mmap,         SYS_mremap,         SYS_clone,
                                        SYS_clone3,       SYS_ptrace,         SYS_fork};
    size_t matches[COUNT_OF(followed)];

    for (size_t i = 0; i < COUNT_OF(followed); i++) {
        X86_EMIT(copy, "\x8d\x88"); /* lea -number(%rax),%ecx */
        emit_32(copy, -(uint64_t)followed[i]);
        matches[i] = skip_if_zero(copy);
    }

    uint64_t field = emit_open_jump(copy, ARCH_NO_CONDITION);
    for (size_t i = 0; i < COUNT_OF(followed); i++)
        end_skip(copy, matches[i]);
    return field;
}
