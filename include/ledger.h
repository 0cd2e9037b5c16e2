/* The ledger: one thread's account of the regions that it is in.
 *
 * Actions and readings go in; calls, totals, selves and distributions come out. It uses no libc,
 * so that the same code can run inside the target. */
#ifndef FNSTAT_LEDGER_H
#define FNSTAT_LEDGER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What reaching a probe means. An "activation" is one run of an out-of-line function, known by its
 * frame address (the stack pointer before the call). A "piece" is one body, inline site or range.
 * Where several actions meet at one point they apply in this order. */
enum ledger_op {
    /* These three do nothing unless the piece is open in this activation. */
    LEDGER_PAUSE,   /* control leaves the piece, and may come back within the same call */
    LEDGER_CLOSE,   /* control leaves the piece, and the call is over */
    LEDGER_ABANDON, /* the same, by an exception or longjmp that landed in this activation */
    LEDGER_CLOSE_SPAN,

    LEDGER_ENTER,      /* a function's first instruction: a call */
    LEDGER_ENTER_LOOP, /* the same, but it is also jumped to from inside, which is no call */
    LEDGER_ENTER_PART, /* a split-off piece (.part): a call only if the region is not open */

    LEDGER_OPEN_SPAN, /* a range that no activation bounds: a call, unless it is open */
    LEDGER_COUNT,     /* a call starts, though control is not in the piece yet */
    LEDGER_OPEN,      /* control enters the piece: a call, unless it is open in this activation */
    LEDGER_REOPEN,    /* a call in any case: it ends the one that is open in this activation */
    LEDGER_RESUME,    /* control enters the piece, and that is no call */

    LEDGER_TAIL,   /* the activation jumps to another function; what is open stays open */
    LEDGER_RETURN, /* ends everything that is open in the activation, of any region */
    LEDGER_NOTHING,
};

struct ledger_action {
    uint32_t region; /* unused by LEDGER_TAIL and LEDGER_RETURN */
    uint32_t piece;
    enum ledger_op op;
};

#endif
