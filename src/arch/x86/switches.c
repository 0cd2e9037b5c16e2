/* Finding the loads of rsp that are a longjmp or a switch of fibers, in assembly or inline.
 *
 * Compilers load rsp too, for alloca and in epilogues. A true jump also loads rbp, and goes
 * straight on to a return or an indirect jump without putting rsp back. */
#include "zydis.h"

#include <emmintrin.h>

enum {
    LONGEST_RUN = 48, /* instructions, on either side of the load */
    CALLEE_SAVED =
        1 << X86_RBX | 1 << X86_RBP | 1 << X86_R12 | 1 << X86_R13 | 1 << X86_R14 | 1 << X86_R15,
    MOST_OF_THEM = 5,
};

/* What the straight code before an instruction has done. The sets have a bit for each register. */
struct run {
    unsigned loaded, from_rsp;
    unsigned since_save; /* instructions since rsp was kept somewhere, or 0 */
};

static unsigned bit_of(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? 1U << register_of(operand->reg.value) : 0;
}

static unsigned base_of(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY ? 1U << register_of(operand->mem.base) : 0;
}

static bool is(const struct decoded *insn, ZydisMnemonic mnemonic)
{
    return insn->detail.mnemonic == mnemonic;
}

/* The registers that a mov or lea takes its value from. */
static unsigned source_of(const struct decoded *insn)
{
    return is(insn, ZYDIS_MNEMONIC_LEA) ? base_of(&insn->operands[1]) : bit_of(&insn->operands[1]);
}

static bool sets(const struct decoded *insn)
{
    return is(insn, ZYDIS_MNEMONIC_MOV) || is(insn, ZYDIS_MNEMONIC_LEA) ||
           is(insn, ZYDIS_MNEMONIC_POP);
}

static void follow(struct run *run, const struct decoded *insn)
{
    unsigned target = bit_of(&insn->operands[0]);
    bool copies_rsp = sets(insn) && !is(insn, ZYDIS_MNEMONIC_POP) &&
                      (source_of(insn) & (run->from_rsp | 1 << X86_RSP));

    if (run->since_save)
        run->since_save = run->since_save < LONGEST_RUN ? run->since_save + 1 : 0;
    /* A lea may be no more than the address of a local. */
    if (copies_rsp && is(insn, ZYDIS_MNEMONIC_MOV) &&
        (!target || (source_of(insn) == 1 << X86_RSP && target != 1 << X86_RBP)))
        run->since_save = 1;
    if (sets(insn)) {
        run->from_rsp = copies_rsp ? run->from_rsp | target : run->from_rsp & ~target;
        run->loaded = copies_rsp ? run->loaded & ~target : run->loaded | target;
    }
}

static bool goes_straight_on(const struct decoded *insn)
{
    return insn->brief.kind == INSN_PLAIN || insn->brief.kind == INSN_BRANCH ||
           insn->brief.kind == INSN_SYSCALL;
}

static bool replaces_rsp(const struct decoded *insn)
{
    return is(insn, ZYDIS_MNEMONIC_LEAVE) ||
           (sets(insn) && bit_of(&insn->operands[0]) == 1 << X86_RSP &&
            source_of(insn) != 1 << X86_RSP);
}

/* How the straight code after a load of rsp ends, or INSN_PLAIN if it does not keep that rsp. */
static enum instruction_kind follow_to_end(const uint8_t *code, size_t size, struct run *run)
{
    struct decoded insn;
    size_t at = 0;

    for (unsigned i = 0; i < LONGEST_RUN && decode_with_operands(code + at, size - at, 0, &insn) &&
                         !replaces_rsp(&insn);
         i++) {
        if (!goes_straight_on(&insn))
            return insn.brief.kind;
        follow(run, &insn);
        at += insn.brief.length;
    }
    return INSN_PLAIN;
}

/* Where a mov or xchg takes the new rsp from. The frame's own slots hold only its own rsp. */
static bool loads_rsp(const struct decoded *insn, struct value_location *value)
{
    bool is_first = bit_of(&insn->operands[0]) == 1 << X86_RSP;
    const ZydisDecodedOperand *source = &insn->operands[is_first];

    if (!(is(insn, ZYDIS_MNEMONIC_MOV) && is_first) &&
        !(is(insn, ZYDIS_MNEMONIC_XCHG) &&
          (is_first || bit_of(&insn->operands[1]) == 1 << X86_RSP)))
        return false;
    if (source->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        *value = (struct value_location){.base = register_of(source->reg.value)};
    } else if (source->type == ZYDIS_OPERAND_TYPE_MEMORY &&
               source->mem.index == ZYDIS_REGISTER_NONE &&
               source->mem.segment != ZYDIS_REGISTER_FS &&
               source->mem.segment != ZYDIS_REGISTER_GS) {
        *value = (struct value_location){register_of(source->mem.base),
                                         (int32_t)source->mem.disp.value, true};
        if (source->mem.base == ZYDIS_REGISTER_RIP)
            value->offset = (int32_t)(source->mem.disp.value + insn->brief.length);
        else if (source->mem.base == ZYDIS_REGISTER_NONE)
            value->offset = (int32_t)((uint64_t)source->mem.disp.value - insn->brief.address);
    } else {
        return false;
    }
    return source->size == 64 && value->base != X86_RBP && value->base != X86_RSP &&
           (value->in_memory || value->base != ARCH_REGISTER_COUNT);
}

static bool is_stack_jump(const struct decoded *insn, const uint8_t *after, size_t size,
                          struct run run, struct found_instruction *found)
{
    *found = (struct found_instruction){.address = insn->brief.address};
    if (!loads_rsp(insn, &found->value) ||
        (!found->value.in_memory && (run.from_rsp & 1U << found->value.base)))
        return false;
    found->saves_sp = run.since_save || is(insn, ZYDIS_MNEMONIC_XCHG);

    enum instruction_kind end = follow_to_end(after, size, &run);
    found->loads_context = __builtin_popcount(run.loaded & CALLEE_SAVED) >= MOST_OF_THEM;
    /* An epilogue may take rsp from a register and return. */
    return (run.loaded & 1 << X86_RBP) &&
           (end == INSN_JUMP_INDIRECT ||
            (end == INSN_RETURN && (found->saves_sp || found->value.in_memory)));
}

void arch_find_stack_jumps(const uint8_t *code, size_t size, uint64_t address,
                           found_instructions *out)
{
    struct run run = {0};
    struct decoded insn;
    struct found_instruction found;

    for (size_t at = 0; decode_with_operands(code + at, size - at, address + at, &insn);) {
        at += insn.brief.length;
        if (is_stack_jump(&insn, code + at, size - at, run, &found))
            array_push(out, found);
        if (goes_straight_on(&insn))
            follow(&run, &insn);
        else
            run = (struct run){0};
    }
}

static bool may_be_stack_jump(const uint8_t *code, size_t size)
{
    struct decoded insn;
    struct value_location value;
    struct run run = {0};

    if (!decode_with_operands(code, size, 0, &insn) || !loads_rsp(&insn, &value))
        return false;

    enum instruction_kind end =
        follow_to_end(code + insn.brief.length, size - insn.brief.length, &run);
    return end == INSN_RETURN || end == INSN_JUMP_INDIRECT;
}

static __m128i has_bits(const uint8_t *bytes, uint8_t mask, uint8_t bits)
{
    __m128i loaded = _mm_loadu_si128((const __m128i *)bytes);

    return _mm_cmpeq_epi8(loaded & _mm_set1_epi8((char)mask), _mm_set1_epi8((char)bits));
}

/* A bit for each of 16 places at which REX.W, an opcode and a ModRM byte would write rsp. */
static unsigned candidates_at(const uint8_t *code)
{
    __m128i mov_or_xchg = has_bits(code + 1, 0xff, 0x8b) | has_bits(code + 1, 0xff, 0x87);
    __m128i to_reg = has_bits(code, 0xfe, 0x48) & mov_or_xchg & has_bits(code + 2, 0x38, 0x20);
    __m128i to_rm = has_bits(code, 0xfb, 0x48) & has_bits(code + 1, 0xff, 0x89) &
                    has_bits(code + 2, 0xc7, 0xc4);

    /* Every other epilogue has mov %rbp,%rsp. */
    return (unsigned)_mm_movemask_epi8(
        to_reg | (to_rm & ~(has_bits(code, 0xff, 0x48) & has_bits(code + 2, 0xff, 0xec))));
}

size_t arch_search_stack_jump(const uint8_t *code, size_t size)
{
    enum { LANES = sizeof(__m128i), READ = LANES + 2 };

    for (size_t next = 0; next + 2 < size && size >= READ; next += LANES) {
        size_t at = next + READ <= size ? next : size - READ;
        for (unsigned bits = candidates_at(code + at); bits; bits &= bits - 1) {
            size_t found = at + (size_t)__builtin_ctz(bits);
            if (may_be_stack_jump(code + found, size - found))
                return found;
        }
    }
    return size;
}
