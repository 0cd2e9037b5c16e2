/* Control flow: one function's instructions, as a graph. */
#ifndef FNSTAT_BINARY_FLOW_H
#define FNSTAT_BINARY_FLOW_H

#include "arch/instruction.h"

#define FLOW_NO_STEP UINT32_MAX

struct flow_span {
    uint64_t start, end;
};

/* An exception that passes through a call in `calls` lands at `pad`. */
struct flow_landing_pad {
    struct flow_span calls;
    uint64_t pad;
};

enum flow_callee {
    FLOW_CALLEE_PLAIN,
    FLOW_CALLEE_NEVER_RETURNS,
    FLOW_CALLEE_RETURNS_TWICE,  /* setjmp and its kin */
    FLOW_CALLEE_RETURN_THUNK,   /* a jump to it stands for `ret` */
    FLOW_CALLEE_INDIRECT_THUNK, /* a jump to it stands for an indirect jump */
};

/* The file around a function. `context` must outlive every flow that is built from it. */
struct flow_reader {
    void *context;
    const uint8_t *(*bytes)(void *context, uint64_t address, size_t *size);
    bool (*pointer)(void *context, uint64_t address, uint64_t *value);
    bool (*frame)(void *context, uint64_t address, struct value_location *out);
    /* `address` is a call's target, or the slot that it calls through. */
    enum flow_callee (*callee)(void *context, uint64_t address);
};

struct flow_function {
    uint64_t entry;
    ARRAY(struct flow_span) spans; /* in any order */
    ARRAY(struct flow_landing_pad) landings;
};

enum flow_reach {
    FLOW_UNREACHED, /* padding, data, or code that is entered in a way that we cannot see */
    FLOW_GUESSED,   /* only an indirect jump whose table is unknown may lead here */
    FLOW_REACHED,
};

/* In rising order of how firmly a compiler must keep an instruction in its place. */
enum instruction_effect { EFFECT_REGISTERS_ONLY, EFFECT_LOADS, EFFECT_STORES, EFFECT_CALLS_OUT };

/* An instruction in its function. */
struct flow_step {
    struct instruction instruction;
    enum flow_reach reach;
    bool is_target;     /* control may come other than from the instruction before */
    bool is_pad;        /* exceptions land here */
    bool is_resumption; /* longjmp lands here */
    bool is_split;      /* a jump skips its lock prefix, and is taken to lead to the next step */
    bool returns;
    bool jumps_out;    /* its target is in another function */
    bool may_jump_out; /* an indirect jump that may either stay or leave */
    bool falls_out;    /* it runs on past the function's last byte */

    /* The rest is filled in by flow_study. */
    bool is_packed; /* it computes on several vector lanes */
    bool addresses_by_rbp;
    uint16_t mnemonic;
    enum instruction_effect effect;
    uint32_t block;     /* the first step of its basic block */
    uint32_t order;     /* in reverse postorder; FLOW_NO_STEP if unreached */
    uint32_t dominator; /* the immediate one; FLOW_NO_STEP for the entry */
    uint32_t loop;      /* the head of the innermost loop that holds it, or FLOW_NO_STEP */
    uint32_t outer;     /* for a loop's head, the head of the loop around that loop */
    uint32_t depth;     /* how many loops hold it */
};

enum flow_edge_kind { FLOW_EDGE_FALL, FLOW_EDGE_TAKEN, FLOW_EDGE_TABLE, FLOW_EDGE_UNWIND };

struct flow_edge {
    uint32_t from, to; /* steps */
    enum flow_edge_kind kind;
};

enum flow_stack_use {
    FLOW_STACK_UNSTUDIED,
    FLOW_NO_STACK, /* it writes nothing below its return address */
    FLOW_MAY_USE_RED_ZONE,
    FLOW_NO_RED_ZONE, /* it makes calls, and addresses nothing below rsp */
};

struct flow {
    struct flow_reader reader;
    ARRAY(struct flow_step) steps; /* by address */
    ARRAY(struct flow_edge) edges; /* by `from`; only those of steps that may be reached */
    ARRAY(uint64_t) far_targets;   /* of jumps, tables and landings, outside the function */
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
    struct flow_edge **incoming;    /* by `to` */
    struct flow_stack *stack;       /* private */
    enum flow_stack_use stack_use;  /* likewise */
    bool is_studied;
};

#define flow_each_out(edge, flow, step)                                                            \
    for (const struct flow_edge *(edge) = (flow)->edges.items + (flow)->first_out[step];           \
         (edge) < (flow)->edges.items + (flow)->first_out[(step) + 1]; (edge)++)

#define flow_each_in(edge, flow, step)                                                             \
    for (struct flow_edge **edge##_at = (flow)->incoming + (flow)->first_in[step], *(edge);        \
         edge##_at < (flow)->incoming + (flow)->first_in[(step) + 1] && ((edge) = *edge##_at);     \
         edge##_at++)

/* Never NULL: what cannot be decoded gives a flow that is not sound. */
struct flow *flow_build(const struct flow_function *function, const struct flow_reader *reader)
    __attribute__((returns_nonnull));
void flow_free(struct flow *flow);
/* Adds blocks, dominators, loops and effects to a sound flow. */
void flow_study(struct flow *flow);

/* The step that starts at `address`, or FLOW_NO_STEP. */
uint32_t flow_step_at(const struct flow *flow, uint64_t address);
/* The first step at or after `address`; the number of steps if there is none. */
uint32_t flow_step_from(const struct flow *flow, uint64_t address);
/* The frame address before `step` runs: by the reader, or else by following rsp from the entry. */
bool flow_frame(struct flow *flow, uint32_t step, struct value_location *out);
/* How far rsp and rbp are below the frame address before `step` runs, by following them from the
 * entry. 0 for one that is not known, or that does not point into the frame. */
struct flow_depths {
    int32_t rsp, rbp;
};

struct flow_depths flow_depths(struct flow *flow, uint32_t step);
enum flow_stack_use flow_stack_use(struct flow *flow);
/* Whether the return address is on top of the stack. */
bool arch_frame_is_popped(struct value_location frame);
/* For a sound flow that begins by choosing a way by a byte in memory: the edge that only 0 takes.
 * NULL if it does not begin so. */
const struct flow_edge *flow_edge_of_state_zero(const struct flow *flow);
/* These two need a studied flow. */
bool flow_dominates(const struct flow *flow, uint32_t above, uint32_t step);
bool flow_in_loop(const struct flow *flow, uint32_t head, uint32_t step);

#endif
