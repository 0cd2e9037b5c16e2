/* Running an instruction from another address, with the same effect. */
#include "zydis.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MODRM_JUMP = 4 << 3, MODRM_SIB_DISP32 = 0x84, MODRM_SIB = 0x04, SIB_NO_REGISTERS = 0x25 };

struct move {
    struct x86_copy *copy;
    const uint8_t *code;
    struct decoded insn;
    struct x86_edges edges;
    uint64_t next;
};

void x86_emit(struct x86_copy *copy, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        array_push(&copy->bytes, ((const uint8_t *)bytes)[i]);
}

void x86_emit_address(struct x86_copy *copy, uint64_t address)
{
    array_push(&copy->relocations, {.field = x86_here(copy)});
    x86_emit(copy, &address, sizeof address);
}

void x86_align(struct x86_copy *copy, size_t alignment)
{
    while (x86_here(copy) % alignment)
        x86_emit(copy, "\x90", 1);
}

/* Points the 32-bit field at `field`, in the instruction that ends at `end`, at `target`. */
static bool aim(struct x86_copy *copy, uint64_t field, uint64_t end, uint64_t target)
{
    int64_t distance = (int64_t)(target - end);
    int32_t narrow = (int32_t)distance;

    memcpy(copy->bytes.items + (field - copy->address), &narrow, sizeof narrow);
    if (narrow == distance && (target < copy->address || target > x86_here(copy)))
        array_push(&copy->relocations, {field, true});
    return narrow == distance;
}

bool x86_aim(struct x86_copy *copy, uint64_t field, uint64_t target)
{
    return aim(copy, field, field + sizeof(int32_t), target);
}

uint64_t x86_emit_open_push(struct x86_copy *copy)
{
    x86_emit(copy, "\xff\x35\0\0\0\0", 6); /* push word(%rip) */
    return x86_here(copy) - sizeof(int32_t);
}

void x86_emit_pushed(struct x86_copy *copy, uint64_t field, uint64_t word)
{
    x86_align(copy, sizeof word);
    x86_aim(copy, field, x86_here(copy));
    x86_emit_address(copy, word);
}

void x86_emit_after_system_call(struct x86_copy *copy, uint64_t next)
{
    x86_emit(copy, "\x48\xb9", 2); /* movabs $next, %rcx */
    x86_emit_address(copy, next);
}

void x86_emit_jump(struct x86_copy *copy, uint64_t target)
{
    int64_t distance = (int64_t)(target - x86_here(copy) - X86_LONG_JUMP_BYTES);

    if (distance == (int32_t)distance) {
        x86_emit(copy, "\xe9\0\0\0\0", X86_LONG_JUMP_BYTES);
        x86_aim(copy, x86_here(copy) - sizeof(int32_t), target);
    } else {
        x86_emit(copy, "\xff\x25\0\0\0\0", 6); /* jmp *0(%rip) */
        x86_emit_address(copy, target);
    }
}

static void emit_jump_on(struct x86_copy *copy, uint64_t origin)
{
    x86_emit_jump(copy, copy->redirect ? copy->redirect(copy->context, origin) : origin);
}

static void mark(struct move *move, enum x86_stage stage, uint64_t origin, uint8_t pushed)
{
    array_push(&move->copy->landmarks,
               {x86_here(move->copy), move->insn.brief.address, origin, stage, .pushed = pushed});
}

static void emit_edge(struct move *move, enum x86_stage edge, uint64_t origin)
{
    if (edge == X86_TAKEN ? move->edges.taken : move->edges.fell_through) {
        mark(move, edge, origin, 0);
        move->edges.emit(move->copy, edge, move->edges.context);
    }
}

static void emit_taken(struct move *move)
{
    emit_edge(move, X86_TAKEN, move->insn.brief.target);
    mark(move, X86_DONE, move->insn.brief.target, 0);
    emit_jump_on(move->copy, move->insn.brief.target);
}

/* The bit that extends an index register means nothing to a rip-relative operand, but would to an
 * absolute one. */
static bool extends_index(const ZydisDecodedInstruction *detail)
{
    switch (detail->encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
        return !detail->raw.vex.X;
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
        return !detail->raw.evex.X;
    case ZYDIS_INSTRUCTION_ENCODING_XOP:
        return !detail->raw.xop.X;
    default:
        return detail->raw.rex.X;
    }
}

bool copy_operands(struct x86_copy *copy, const uint8_t *code, const struct decoded *insn,
                   uint8_t modrm)
{
    const ZydisDecodedInstruction *detail = &insn->detail;
    size_t rest = detail->raw.modrm.offset + 1U, start = copy->bytes.count;
    uint64_t target = insn->brief.address + detail->length + (uint64_t)detail->raw.disp.value;

    x86_emit(copy, &modrm, 1);
    x86_emit(copy, code + rest, detail->length - rest);
    if (!(detail->attributes & ZYDIS_ATTRIB_IS_RELATIVE) ||
        aim(copy, copy->address + start + 1, x86_here(copy), target))
        return true;
    /* The low 2 GiB can be reached from anywhere. */
    copy->bytes.count = start;
    rest += sizeof(int32_t);
    x86_emit(copy, (uint8_t[]){(modrm & MODRM_REG) | MODRM_SIB, SIB_NO_REGISTERS}, 2);
    x86_emit(copy, &target, sizeof(int32_t));
    x86_emit(copy, code + rest, detail->length - rest);
    return target <= INT32_MAX && detail->length < X86_LONGEST && !extends_index(detail);
}

/* Copies the bytes, and keeps a rip-relative operand on its target. */
static bool copy_as_is(struct move *move)
{
    const ZydisDecodedInstruction *detail = &move->insn.detail;
    bool has_modrm = detail->attributes & ZYDIS_ATTRIB_HAS_MODRM;

    x86_emit(move->copy, move->code, has_modrm ? detail->raw.modrm.offset : detail->length);
    return !has_modrm ||
           copy_operands(move->copy, move->code, &move->insn, move->code[detail->raw.modrm.offset]);
}

/* The branch is kept, whatever its kind, and aimed just past a jump that skips the taken edge. */
static bool move_branch(struct move *move)
{
    const struct ZydisDecodedInstructionRawImm_ *field = &move->insn.detail.raw.imm[0];
    struct x86_copy *copy = move->copy;
    uint32_t over_the_jump = X86_LONG_JUMP_BYTES;

    x86_emit(copy, move->code, field->offset);
    x86_emit(copy, &over_the_jump, field->size / 8);
    mark(move, move->edges.fell_through ? X86_FELL_THROUGH : X86_DONE, move->next, 0);
    x86_emit_jump(copy, x86_here(copy));

    uint64_t skip = x86_here(copy) - sizeof(int32_t);
    emit_taken(move);
    return x86_aim(copy, skip, x86_here(copy));
}

/* Turns `call *operand` into `jmp *operand`, now that rsp is one word lower. */
static bool jump_instead_of_call(struct move *move)
{
    const ZydisDecodedOperand *operand = &move->insn.operands[0];
    const ZydisDecodedInstruction *detail = &move->insn.detail;
    size_t modrm = move->copy->bytes.count + detail->raw.modrm.offset;

    if (detail->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == ZYDIS_REGISTER_RSP))
        return false;
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && register_of(operand->mem.base) == X86_RSP) {
        int64_t offset = operand->mem.disp.value + 8;
        uint8_t rest[] = {MODRM_SIB_DISP32 | MODRM_JUMP, move->code[detail->raw.sib.offset]};
        x86_emit(move->copy, move->code, detail->raw.modrm.offset);
        x86_emit(move->copy, rest, sizeof rest);
        x86_emit(move->copy, &offset, sizeof(int32_t));
        return offset == (int32_t)offset && llabs(offset) >= 8; /* else the push overwrote it */
    }
    if (!copy_as_is(move))
        return false;
    move->copy->bytes.items[modrm] = (move->copy->bytes.items[modrm] & ~MODRM_REG) | MODRM_JUMP;
    return true;
}

/* A real call would push the copy's address, which no unwinder knows. */
static bool move_call(struct move *move)
{
    struct x86_copy *copy = move->copy;
    uint64_t field = x86_emit_open_push(copy);

    if (move->insn.brief.kind == X86_CALL && move->edges.taken) {
        emit_taken(move);
    } else {
        mark(move, X86_NOT_RUN, move->insn.brief.address, 8);
        if (move->insn.brief.kind == X86_CALL)
            x86_emit_jump(copy, move->insn.brief.target);
        else if (!jump_instead_of_call(move))
            return false;
    }
    x86_emit_pushed(copy, field, move->next);
    return true;
}

static bool move_system_call(struct move *move)
{
    struct x86_copy *copy = move->copy;

    x86_emit(copy, move->code, move->insn.brief.length);
    mark(move, move->edges.fell_through ? X86_FELL_THROUGH : X86_DONE, move->next, 0);
    x86_emit_after_system_call(copy, move->next);
    return true;
}

static bool falls_through(enum x86_kind kind)
{
    return kind == X86_PLAIN || kind == X86_SYSCALL || kind == X86_BRANCH || kind == X86_HALT;
}

static bool move_by_kind(struct move *move)
{
    switch (move->insn.brief.kind) {
    case X86_JUMP:
        emit_taken(move);
        return true;
    case X86_BRANCH:
        return move_branch(move);
    case X86_CALL:
    case X86_CALL_INDIRECT:
        return move_call(move);
    case X86_SYSCALL:
        return move_system_call(move);
    default:
        return copy_as_is(move);
    }
}

bool x86_move(struct x86_copy *copy, const uint8_t *code, size_t size, uint64_t address,
              const struct x86_edges *edges, struct x86_instruction *moved, struct error *err)
{
    struct move move = {.copy = copy, .code = code};

    if (!decode_with_operands(code, size, address, &move.insn))
        return error_set(err, "there is no valid instruction at %#" PRIx64, address);
    if (edges)
        move.edges = *edges;
    *moved = move.insn.brief;
    move.next = address + moved->length;
    if (moved->kind != X86_JUMP)
        mark(&move, X86_NOT_RUN, address, 0);
    if (!move_by_kind(&move))
        return error_set(err, "the %s instruction at %#" PRIx64 " cannot run from another address",
                         ZydisMnemonicGetString(move.insn.detail.mnemonic), address);
    if (falls_through(moved->kind))
        emit_edge(&move, X86_FELL_THROUGH, move.next);
    return true;
}

void x86_jump_back(struct x86_copy *copy, const struct x86_instruction *moved)
{
    uint64_t next = moved->address + moved->length;

    if (!falls_through(moved->kind))
        return;
    array_push(&copy->landmarks, {x86_here(copy), moved->address, next, X86_DONE, .pushed = 0});
    emit_jump_on(copy, next);
}

void x86_copy_free(struct x86_copy *copy)
{
    array_free(&copy->bytes);
    array_free(&copy->landmarks);
    array_free(&copy->relocations);
}
