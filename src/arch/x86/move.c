/* Running an instruction from another address, with the same effect. */
#include "encoding.h"
#include "zydis.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MODRM_JUMP = 4 << 3, MODRM_SIB_DISP32 = 0x84, MODRM_SIB = 0x04, SIB_NO_REGISTERS = 0x25 };

struct move {
    struct code_buffer *copy;
    const uint8_t *code;
    struct decoded insn;
    struct edge_emitter edges;
    uint64_t next;
};

void code_align(struct code_buffer *copy, size_t alignment)
{
    while (code_here(copy) % alignment)
        code_emit(copy, "\x90", 1);
}

/* A field is a distance of 32 bits from its own end. */
bool arch_fill_field(uint8_t *bytes, uint64_t field, uint64_t target)
{
    int64_t distance = (int64_t)(target - field - ARCH_FIELD_BYTES);

    if (distance == (int32_t)distance)
        memcpy(bytes, &distance, ARCH_FIELD_BYTES);
    return distance == (int32_t)distance;
}

bool arch_aim(struct code_buffer *copy, uint64_t field, uint64_t target)
{
    bool is_near = arch_fill_field(copy->bytes.items + (field - copy->address), field, target);

    if (is_near && (target < copy->address || target > code_here(copy)))
        array_push(&copy->relocations, {field, target, RELOCATE_DISTANCE});
    return is_near;
}

uint64_t arch_emit_open_push(struct code_buffer *copy)
{
    return emit_with(copy, "\xff\x35", 0); /* push word(%rip) */
}

void arch_emit_pushed(struct code_buffer *copy, uint64_t field, uint64_t word)
{
    code_align(copy, sizeof word);
    arch_aim(copy, field, code_here(copy));
    code_emit_address(copy, word);
}

void arch_emit_after_system_call(struct code_buffer *copy, uint64_t next)
{
    code_emit(copy, "\x48\xb9", 2); /* movabs $next, %rcx */
    code_emit_address(copy, next);
}

void arch_emit_jump(struct code_buffer *copy, uint64_t target)
{
    int64_t distance = (int64_t)(target - code_here(copy) - ARCH_JUMP_BYTES);

    if (distance == (int32_t)distance) {
        arch_aim(copy, emit_with(copy, "\xe9", 0), target);
    } else {
        emit_with(copy, "\xff\x25", 0); /* jmp *0(%rip) */
        code_emit_address(copy, target);
    }
}

static void emit_jump_on(struct code_buffer *copy, uint64_t origin)
{
    arch_emit_jump(copy, copy->redirect ? copy->redirect(copy->context, origin) : origin);
}

static void mark(struct move *move, enum instruction_stage stage, uint64_t origin, uint8_t pushed)
{
    array_push(&move->copy->pc_map,
               {code_here(move->copy), move->insn.brief.address, origin, stage, .pushed = pushed});
}

static void emit_edge(struct move *move, enum instruction_stage edge, uint64_t origin)
{
    if (edge == STAGE_TAKEN ? move->edges.taken : move->edges.fell_through) {
        mark(move, edge, origin, 0);
        move->edges.emit(move->copy, edge, move->edges.context);
    }
}

static void emit_taken(struct move *move)
{
    emit_edge(move, STAGE_TAKEN, move->insn.brief.target);
    mark(move, STAGE_DONE, move->insn.brief.target, 0);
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

bool copy_operands(struct code_buffer *copy, const uint8_t *code, const struct decoded *insn,
                   uint8_t modrm)
{
    const ZydisDecodedInstruction *detail = &insn->detail;
    size_t rest = detail->raw.modrm.offset + 1U, start = copy->bytes.count;
    uint64_t target = insn->brief.address + detail->length + (uint64_t)detail->raw.disp.value;

    code_emit(copy, &modrm, 1);
    code_emit(copy, code + rest, detail->length - rest);
    /* The distance is from the instruction's end, and an immediate may follow the field. */
    if (!(detail->attributes & ZYDIS_ATTRIB_IS_RELATIVE) ||
        arch_aim(copy, copy->address + start + 1,
                 target - (detail->length - rest - ARCH_FIELD_BYTES)))
        return true;
    /* The low 2 GiB can be reached from anywhere. */
    copy->bytes.count = start;
    rest += sizeof(int32_t);
    code_emit(copy, (uint8_t[]){(modrm & MODRM_REG) | MODRM_SIB, SIB_NO_REGISTERS}, 2);
    code_emit(copy, &target, sizeof(int32_t));
    code_emit(copy, code + rest, detail->length - rest);
    return target <= INT32_MAX && detail->length < ARCH_LONGEST_INSTRUCTION &&
           !extends_index(detail);
}

/* Copies the bytes, and keeps a rip-relative operand on its target. */
static bool copy_as_is(struct move *move)
{
    const ZydisDecodedInstruction *detail = &move->insn.detail;
    bool has_modrm = detail->attributes & ZYDIS_ATTRIB_HAS_MODRM;

    code_emit(move->copy, move->code, has_modrm ? detail->raw.modrm.offset : detail->length);
    return !has_modrm ||
           copy_operands(move->copy, move->code, &move->insn, move->code[detail->raw.modrm.offset]);
}

/* The branch is kept, whatever its kind, and aimed just past a jump that skips the taken edge. */
static bool move_branch(struct move *move)
{
    const struct ZydisDecodedInstructionRawImm_ *field = &move->insn.detail.raw.imm[0];
    struct code_buffer *copy = move->copy;
    uint32_t over_the_jump = ARCH_JUMP_BYTES;

    code_emit(copy, move->code, field->offset);
    code_emit(copy, &over_the_jump, field->size / 8);
    mark(move, move->edges.fell_through ? STAGE_FELL_THROUGH : STAGE_DONE, move->next, 0);

    uint64_t skip = emit_with(copy, "\xe9", 0);
    emit_taken(move);
    return arch_aim(copy, skip, code_here(copy));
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
        code_emit(move->copy, move->code, detail->raw.modrm.offset);
        code_emit(move->copy, rest, sizeof rest);
        code_emit(move->copy, &offset, sizeof(int32_t));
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
    struct code_buffer *copy = move->copy;
    uint64_t field = arch_emit_open_push(copy);

    if (move->insn.brief.kind == INSN_CALL && move->edges.taken) {
        emit_taken(move);
    } else {
        mark(move, STAGE_NOT_RUN, move->insn.brief.address, 8);
        if (move->insn.brief.kind == INSN_CALL)
            arch_emit_jump(copy, move->insn.brief.target);
        else if (!jump_instead_of_call(move))
            return false;
    }
    arch_emit_pushed(copy, field, move->next);
    return true;
}

static bool falls_through(enum instruction_kind kind)
{
    return kind == INSN_PLAIN || kind == INSN_SYSCALL || kind == INSN_BRANCH || kind == INSN_HALT;
}

static bool move_by_kind(struct move *move)
{
    switch (move->insn.brief.kind) {
    case INSN_JUMP:
        emit_taken(move);
        return true;
    case INSN_BRANCH:
        return move_branch(move);
    case INSN_CALL:
    case INSN_CALL_INDIRECT:
        return move_call(move);
    case INSN_SYSCALL:
        code_emit(move->copy, move->code, move->insn.brief.length);
        mark(move, move->edges.fell_through ? STAGE_FELL_THROUGH : STAGE_DONE, move->next, 0);
        arch_emit_after_system_call(move->copy, move->next);
        return true;
    default:
        return copy_as_is(move);
    }
}

bool arch_move(struct code_buffer *copy, const uint8_t *code, size_t size, uint64_t address,
               const struct edge_emitter *edges, struct instruction *moved, struct error *err)
{
    struct move move = {.copy = copy, .code = code};

    if (!decode_with_operands(code, size, address, &move.insn))
        return error_set(err, "there is no valid instruction at %#" PRIx64, address);
    if (edges)
        move.edges = *edges;
    *moved = move.insn.brief;
    move.next = address + moved->length;
    if (moved->kind != INSN_JUMP)
        mark(&move, STAGE_NOT_RUN, address, 0);
    if (!move_by_kind(&move))
        return error_set(err, "the %s instruction at %#" PRIx64 " cannot run from another address",
                         ZydisMnemonicGetString(move.insn.detail.mnemonic), address);
    if (falls_through(moved->kind))
        emit_edge(&move, STAGE_FELL_THROUGH, move.next);
    return true;
}

void arch_jump_back(struct code_buffer *copy, const struct instruction *moved)
{
    uint64_t next = moved->address + moved->length;

    if (!falls_through(moved->kind))
        return;
    array_push(&copy->pc_map, {code_here(copy), moved->address, next, STAGE_DONE, .pushed = 0});
    emit_jump_on(copy, next);
}
