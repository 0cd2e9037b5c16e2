/* x86-64 machine code: decoding an instruction, moving it, and a function's control flow. */
#ifndef FNSTAT_X86_H
#define FNSTAT_X86_H

#include "base/base.h"

enum { X86_LOCK = 0xf0, X86_SYSCALL_BYTES = 2 };
enum { X86_RED_ZONE = 128 }; /* bytes below rsp that a function may be using */
enum { X86_LONGEST = 15, X86_BREAKPOINT = 0xcc, X86_LONG_JUMP = 0xe9, X86_LONG_JUMP_BYTES = 5 };

/* Numbered as DWARF numbers them. */
enum x86_register {
    X86_RAX,
    X86_RDX,
    X86_RCX,
    X86_RBX,
    X86_RSI,
    X86_RDI,
    X86_RBP,
    X86_RSP,
    X86_R8,
    X86_R9,
    X86_R10,
    X86_R11,
    X86_R12,
    X86_R13,
    X86_R14,
    X86_R15,
    X86_REGISTER_COUNT,
};

/* A value that can be worked out from the registers: base + offset, or the word stored there. */
struct x86_value {
    enum x86_register base;
    int32_t offset;
    bool in_memory;
};

/* Where control goes after an instruction. */
enum x86_kind {
    X86_PLAIN,
    X86_SYSCALL,
    X86_JUMP,
    X86_BRANCH, /* conditional: jcc, loop, jrcxz, xbegin */
    X86_CALL,
    X86_JUMP_INDIRECT,
    X86_CALL_INDIRECT,
    X86_RETURN,
    X86_HALT, /* ud2, hlt, int3: it raises a signal */
};

struct x86_instruction {
    uint64_t address;
    uint64_t target; /* of a direct jump, branch or call */
    enum x86_kind kind;
    uint8_t length;
    bool is_padding; /* any nop, or int3 */
};

static inline bool x86_is_call(const struct x86_instruction *insn)
{
    return insn->kind == X86_CALL || insn->kind == X86_CALL_INDIRECT;
}

/* False if no valid instruction starts at `code`. */
bool x86_decode(const uint8_t *code, size_t size, uint64_t address, struct x86_instruction *out);

/* ---- Control flow ---- One function's instructions, as a graph. */

#define X86_NO_STEP UINT32_MAX

struct x86_span {
    uint64_t start, end;
};

/* An exception that passes through a call in `calls` lands at `pad`. */
struct x86_landing {
    struct x86_span calls;
    uint64_t pad;
};

enum x86_callee {
    X86_CALLEE_PLAIN,
    X86_CALLEE_NEVER_RETURNS,
    X86_CALLEE_RETURNS_TWICE,  /* setjmp and its kin */
    X86_CALLEE_RETURN_THUNK,   /* a jump to it stands for `ret` */
    X86_CALLEE_INDIRECT_THUNK, /* a jump to it stands for an indirect jump */
};

/* The file around a function. `context` must outlive every flow that is built from it. */
struct x86_reader {
    void *context;
    const uint8_t *(*bytes)(void *context, uint64_t address, size_t *size);
    bool (*pointer)(void *context, uint64_t address, uint64_t *value);
    bool (*frame)(void *context, uint64_t address, struct x86_value *out);
    /* `address` is a call's target, or the slot that it calls through. */
    enum x86_callee (*callee)(void *context, uint64_t address);
};

struct x86_function {
    uint64_t entry;
    ARRAY(struct x86_span) spans; /* in any order */
    ARRAY(struct x86_landing) landings;
};

enum x86_reach {
    X86_UNREACHED, /* padding, data, or code that is entered in a way that we cannot see */
    X86_GUESSED,   /* only an indirect jump whose table is unknown may lead here */
    X86_REACHED,
};

/* In rising order of how firmly a compiler must keep an instruction in its place. */
enum x86_effect { X86_REGISTERS_ONLY, X86_LOADS, X86_STORES, X86_CALLS_OUT };

/* An instruction in its function. */
struct x86_step {
    struct x86_instruction instruction;
    enum x86_reach reach;
    bool is_target;     /* control may come other than from the instruction before */
    bool is_pad;        /* exceptions land here */
    bool is_resumption; /* longjmp lands here */
    bool is_split;      /* a jump skips its lock prefix, and is taken to lead to the next step */
    bool returns;
    bool jumps_out;    /* its target is in another function */
    bool may_jump_out; /* an indirect jump that may either stay or leave */
    bool falls_out;    /* it runs on past the function's last byte */

    /* The rest is filled in by x86_flow_study. */
    bool is_packed; /* it computes on several vector lanes */
    bool addresses_by_rbp;
    uint16_t mnemonic;
    enum x86_effect effect;
    uint32_t block;     /* the first step of its basic block */
    uint32_t order;     /* in reverse postorder; X86_NO_STEP if unreached */
    uint32_t dominator; /* the immediate one; X86_NO_STEP for the entry */
    uint32_t loop;      /* the head of the innermost loop that holds it, or X86_NO_STEP */
    uint32_t outer;     /* for a loop's head, the head of the loop around that loop */
    uint32_t depth;     /* how many loops hold it */
};

enum x86_edge_kind { X86_EDGE_FALL, X86_EDGE_TAKEN, X86_EDGE_TABLE, X86_EDGE_UNWIND };

struct x86_edge {
    uint32_t from, to; /* steps */
    enum x86_edge_kind kind;
};

enum x86_stack_use {
    X86_STACK_UNSTUDIED,
    X86_NO_STACK, /* it writes nothing below its return address */
    X86_MAY_USE_RED_ZONE,
    X86_NO_RED_ZONE, /* it makes calls, and addresses nothing below rsp */
};

struct x86_flow {
    struct x86_reader reader;
    ARRAY(struct x86_step) steps; /* by address */
    ARRAY(struct x86_edge) edges; /* by `from`; only those of steps that may be reached */
    ARRAY(uint64_t) far_targets;  /* of jumps, tables and landings, outside the function */
    uint32_t entry;
    /* Following the jumps and sweeping the bytes found the same instructions. If not, no address
     * in the function but its entry is known to be safe to patch. */
    bool is_sound;
    /* No code is unreached, and each indirect jump's targets are known, or can only be labels in
     * tables that it refers to, as with computed gotos. So `is_target` may be set too often, but
     * not too seldom. */
    bool has_every_target;
    bool has_every_table; /* the same, but that code may be unreached */

    uint32_t *first_out, *first_in; /* by step, and one more: where its edges begin */
    struct x86_edge **incoming;     /* by `to` */
    struct x86_stack *stack;        /* private */
    enum x86_stack_use stack_use;   /* likewise */
    bool is_studied;
};

#define x86_each_out(edge, flow, step)                                                             \
    for (const struct x86_edge *(edge) = (flow)->edges.items + (flow)->first_out[step];            \
         (edge) < (flow)->edges.items + (flow)->first_out[(step) + 1]; (edge)++)

#define x86_each_in(edge, flow, step)                                                              \
    for (struct x86_edge **edge##_at = (flow)->incoming + (flow)->first_in[step], *(edge);         \
         edge##_at < (flow)->incoming + (flow)->first_in[(step) + 1] && ((edge) = *edge##_at);     \
         edge##_at++)

/* Never NULL: what cannot be decoded gives a flow that is not sound. */
struct x86_flow *x86_flow_build(const struct x86_function *function,
                                const struct x86_reader *reader) __attribute__((returns_nonnull));
void x86_flow_free(struct x86_flow *flow);
/* Adds blocks, dominators, loops and effects to a sound flow. */
void x86_flow_study(struct x86_flow *flow);

/* The step that starts at `address`, or X86_NO_STEP. */
uint32_t x86_flow_step_at(const struct x86_flow *flow, uint64_t address);
/* The first step at or after `address`; the number of steps if there is none. */
uint32_t x86_flow_step_from(const struct x86_flow *flow, uint64_t address);
/* The frame address before `step` runs: by the reader, or else by following rsp from the entry. */
bool x86_flow_frame(struct x86_flow *flow, uint32_t step, struct x86_value *out);
/* How far rsp and rbp are below the frame address before `step` runs, by following them from the
 * entry. 0 for one that is not known, or that does not point into the frame. */
struct x86_depths {
    int32_t rsp, rbp;
};

struct x86_depths x86_flow_depths(struct x86_flow *flow, uint32_t step);
enum x86_stack_use x86_flow_stack_use(struct x86_flow *flow);
/* Whether the return address is on top of the stack. */
bool x86_frame_is_popped(struct x86_value frame);
/* For a sound flow that begins by choosing a way by a byte in memory: the edge that only 0 takes.
 * NULL if it does not begin so. */
const struct x86_edge *x86_flow_edge_of_state_zero(const struct x86_flow *flow);
/* These two need a studied flow. */
bool x86_flow_dominates(const struct x86_flow *flow, uint32_t above, uint32_t step);
bool x86_flow_in_loop(const struct x86_flow *flow, uint32_t head, uint32_t step);

/* ---- Moving instructions ---- */

/* How far an instruction has got, when the PC is at some point in its copy. */
enum x86_stage {
    X86_NOT_RUN,
    X86_FELL_THROUGH, /* it has run, and the code for that edge has not */
    X86_TAKEN,        /* likewise */
    X86_DONE,
    X86_TRANSLATED, /* it has not run, in code that counts */
    X86_IN_PROBE,   /* in code that the caller added, from which there is only the way forward */
};

/* What a PC in a copy stands for. Every instruction of a copy has one. */
struct x86_landmark {
    uint64_t at;
    uint64_t source; /* the instruction that was moved */
    uint64_t origin; /* where the program goes on, if it leaves the copy here */
    enum x86_stage stage;
    uint8_t pushed; /* bytes to pop, if it does */

    /* In translated code. */
    bool has_fired : 1;    /* the instruction's probes have */
    bool is_borrowing : 1; /* rax and rcx are saved elsewhere */
    int8_t branches_ahead; /* counted, but not run */
    int16_t instructions_ahead;
};

/* A field of a copy that refers to the original code or its data. */
struct x86_relocation {
    uint64_t field;
    bool is_relative; /* a distance of 32 bits; otherwise an address of 64 */
};

/* Code being written for `address`. Start with no bytes or landmarks. */
struct x86_copy {
    uint64_t address;
    ARRAY(uint8_t) bytes;
    ARRAY(struct x86_landmark) landmarks;
    ARRAY(struct x86_relocation) relocations;
    /* May be NULL. Gives the place to go in place of an address that the code jumps or falls to. */
    uint64_t (*redirect)(const void *context, uint64_t address);
    const void *context;
};

/* The address of the next byte. */
static inline uint64_t x86_here(const struct x86_copy *copy)
{
    return copy->address + copy->bytes.count;
}

/* Lets the caller put code on the edges out of a moved instruction. */
struct x86_edges {
    bool fell_through, taken;
    void (*emit)(struct x86_copy *copy, enum x86_stage edge, void *context);
    void *context;
};

/* The most that x86_move and x86_jump_back add, apart from the code on edges. */
enum { X86_LONGEST_MOVE = 64 };

/* Appends code that does what the instruction does in place, and falls through if it would.
 * A call pushes its original return address. `edges` may be NULL. */
bool x86_move(struct x86_copy *copy, const uint8_t *code, size_t size, uint64_t address,
              const struct x86_edges *edges, struct x86_instruction *moved, struct error *err);
/* Appends a jump to what follows the instruction, unless it never falls through. */
void x86_jump_back(struct x86_copy *copy, const struct x86_instruction *moved);
void x86_emit(struct x86_copy *copy, const void *bytes, size_t size);
/* Appends the 64 bits of an address in the original code. */
void x86_emit_address(struct x86_copy *copy, uint64_t address);
/* The same for a string literal, without its NUL. */
#define X86_EMIT(copy, text) x86_emit(copy, text, sizeof(text) - 1)
/* For data among the code, as a program may have turned alignment checks on. */
void x86_align(struct x86_copy *copy, size_t alignment);
void x86_emit_jump(struct x86_copy *copy, uint64_t target);
/* Points a 32-bit field that ends its instruction at `target`. False if that is out of reach. */
bool x86_aim(struct x86_copy *copy, uint64_t field, uint64_t target);
/* A push of a word that is kept among the code. Give what the first returns to the second, where
 * control does not reach. */
uint64_t x86_emit_open_push(struct x86_copy *copy);
void x86_emit_pushed(struct x86_copy *copy, uint64_t field, uint64_t word);
/* Sets rcx as a `syscall` that ends at `next` would have. */
void x86_emit_after_system_call(struct x86_copy *copy, uint64_t next);
void x86_copy_free(struct x86_copy *copy);

/* ---- Translating instructions ---- */

enum { X86_NO_CONDITION = -1 };

struct x86_examined {
    struct x86_instruction instruction;
    const char *name;
    int condition;   /* the low bits of a jcc's opcode */
    uint16_t popped; /* by a `ret`, beyond its address */
    bool sets_all_flags, reads_flags;
    bool
        is_foreign; /* it leaves the flat 64-bit world, starts a transaction, or uses the gs base */
};

bool x86_examine(const uint8_t *code, size_t size, uint64_t address, struct x86_examined *out);
/* Appends a load into rax of the target of an indirect jump or call. */
bool x86_load_target(struct x86_copy *copy, const uint8_t *code, size_t size, uint64_t address);

/* ---- Finding particular instructions in one function ---- */

struct x86_finding {
    uint64_t address;
    int64_t number;         /* of a system call */
    struct x86_value value; /* that is loaded into rsp; a base of X86_REGISTER_COUNT is `address` */
    bool saves_sp;          /* the old rsp is kept, so control may come back */
    bool loads_context;     /* nearly all callee-saved registers are loaded around it */
};
typedef ARRAY(struct x86_finding) x86_findings;

/* Where the indirect jump at `code` gets its target: `value`, or else the word at `slot`. An
 * endbr64 before it is passed over, as in a PLT. False for any other instruction, or an indexed
 * operand. */
bool x86_find_jump_operand(const uint8_t *code, size_t size, uint64_t address,
                           struct x86_value *value, uint64_t *slot);
enum { X86_FIRST_ARGUMENT = INT32_MIN };

/* Each `syscall` whose number was loaded as a constant earlier in the code, or from the code's
 * first argument. */
void x86_find_system_calls(const uint8_t *code, size_t size, uint64_t address, x86_findings *out);
/* Each `mov` to rsp, other than an epilogue's from rbp. */
void x86_find_stack_switches(const uint8_t *code, size_t size, uint64_t address, x86_findings *out);
/* Whether nothing reads the scratch register's present value, from `pc` until the function returns.
 * False where that cannot be shown. */
bool x86_register_is_dead(const uint8_t *code, size_t size, uint64_t address, uint64_t pc,
                          enum x86_register name);
/* The offset of the next bytes that may be a load of rsp which control leaves the function with, or
 * `size`. */
size_t x86_search_stack_jump(const uint8_t *code, size_t size);
/* Each such load in one function: a longjmp or a switch of fibers, written in assembly or inline.
 */
void x86_find_stack_jumps(const uint8_t *code, size_t size, uint64_t address, x86_findings *out);

#endif
