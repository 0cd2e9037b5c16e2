/* Control flow: one function's instructions, as a graph. */
#pragma once

#include "arch/effects.h"
#include "binary/image.h"

#define FLOW_NO_STEP UINT32_MAX

enum flow_reach {
    FLOW_UNREACHED, /* padding, data, or code that is entered in a way that we cannot see */
    FLOW_GUESSED,   /* only an indirect jump whose table is unknown may lead here */
    FLOW_REACHED,
};

/* An instruction in its function. */
struct flow_step {
    struct instruction instruction;
    enum flow_reach reach;
    bool is_target;     /* control may come other than from the instruction before */
    bool is_pad;        /* exceptions land here */
    bool is_resumption; /* longjmp lands here */
    bool is_split;      /* a jump skips its prefix, and is taken to lead to the next step */
    bool returns;
    bool jumps_out;    /* its target is in another function */
    bool may_jump_out; /* an indirect jump that may either stay or leave */
    bool falls_out;    /* it runs on past the function's last byte */

    /* The rest is filled in by flow_study. */
    struct instruction_traits traits;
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
    FLOW_NO_RED_ZONE, /* it makes calls, and addresses nothing in the red zone */
};

struct flow {
    struct image *image;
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

/* That of an out-of-line body, with its landing pads and any unnamed cold pieces. What cannot be
 * decoded gives a flow that is not sound. The caller frees it before the image is closed. */
struct flow *flow_of_body(struct image *image, const struct body *body)
    __attribute__((returns_nonnull));
void flow_free(struct flow *flow);
/* Adds blocks, dominators, loops and effects to a sound flow. */
void flow_study(struct flow *flow);

static inline struct cursor flow_code(const struct flow *flow, uint32_t step)
{
    return image_cursor(flow->image, flow->steps.items[step].instruction.address);
}

/* The step that starts at `address`, or FLOW_NO_STEP. */
uint32_t flow_step_at(const struct flow *flow, uint64_t address);
/* The first step at or after `address`; the number of steps if there is none. */
uint32_t flow_step_from(const struct flow *flow, uint64_t address);
/* The frame address before `step` runs: by the unwind tables, or else by flow_depths. */
bool flow_frame(struct flow *flow, uint32_t step, struct value_location *out);
/* Before `step` runs, by following the two pointers from the entry. 0 for one that is not known, or
 * that does not point into the frame. */
struct stack_depths flow_depths(struct flow *flow, uint32_t step);
enum flow_stack_use flow_stack_use(struct flow *flow);
/* For a sound flow that begins by choosing a way by a byte in memory: the edge that only 0 takes.
 * NULL if it does not begin so. */
const struct flow_edge *flow_edge_of_state_zero(const struct flow *flow);
/* These two need a studied flow. */
bool flow_dominates(const struct flow *flow, uint32_t above, uint32_t step);
bool flow_in_loop(const struct flow *flow, uint32_t head, uint32_t step);
