/* What a probe asks of the ledger. It needs no libc, as the ledger also runs inside the target. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What reaching a probe means. An "activation" is one run of an out-of-line function, known by its
 * frame address (the stack pointer before the call). A "piece" is one body, inline site or range.
 * Where several actions meet at one point they apply in this order. */
enum probe_op {
    /* These three do nothing unless the piece is open in this activation. */
    PROBE_PAUSE,   /* control leaves the piece, and may come back within the same call */
    PROBE_CLOSE,   /* control leaves the piece, and the call is over */
    PROBE_ABANDON, /* the same, by an exception or longjmp that landed in this activation */
    PROBE_CLOSE_SPAN,

    PROBE_ENTER,      /* a function's first instruction: a call */
    PROBE_ENTER_LOOP, /* the same, but it is also jumped to from inside, which is no call */
    PROBE_ENTER_PART, /* a split-off piece (.part): a call only if the region is not open */

    PROBE_OPEN_SPAN, /* a range that no activation bounds: a call, unless it is open */
    PROBE_COUNT,     /* a call starts, though control is not in the piece yet */
    PROBE_OPEN,      /* control enters the piece: a call, unless it is open in this activation */
    PROBE_REOPEN,    /* a call in any case: it ends the one that is open in this activation */
    PROBE_CONTINUE,  /* a coroutine goes on: more of some call that has ended as far as we see */
    PROBE_RESUME,    /* control enters the piece, and that is no call */

    PROBE_TAIL,   /* the activation jumps to another function; what is open stays open */
    PROBE_RETURN, /* ends everything that is open in the activation, of any region */
    PROBE_NOTHING,
    PROBE_RETURNED_TO, /* the same as PROBE_RETURN, at the return address, by the stack pointer */
};

static inline bool probe_op_has_region(enum probe_op op)
{
    return op <= PROBE_RESUME;
}

struct probe_action {
    uint32_t region; /* if probe_op_has_region */
    uint32_t piece;
    enum probe_op op;
};
