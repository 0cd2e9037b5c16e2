/* The agent: freestanding code that runs inside the target, and the memory that it shares with us.
 *
 * A stub switches to the agent's own stack and calls it with a list of steps. The agent reads the
 * clock and the counters, applies the steps to the thread's ledger, and reads them again, so that
 * its own work is in no count. For what it cannot do it stops its thread, and asks the tracer. */
#pragma once

#include "arch/agent.h"
#include "count/agent_reader.h"

#include <linux/prctl.h>
#include <sys/syscall.h>

/* ---- Steps ---- Each takes one value from the program, and does one thing with it. */

enum agent_step_kind {
    STEP_END,          /* of the list; an empty one has the agent measure its own cost */
    STEP_PROBE,        /* applies a probe_op to the ledger; the value is the frame address */
    STEP_GO_PROBE,     /* the same on a goroutine's stack, which may move */
    STEP_WATCH_RETURN, /* of that frame; the value is the tail call's target, or 0 */
    STEP_STACK_JUMP,   /* of a ledger_jump_kind; the value is its target */
    STEP_HOOK,         /* of an agent_hook, at the site `address`; alone in its list */
};

enum agent_hook {
    AGENT_HOOK_ALWAYS,           /* the tracer must see it */
    AGENT_HOOK_SYSTEM_CALL,      /* it may have to, by the call and its arguments */
    AGENT_HOOK_SYSCALL_FUNCTION, /* likewise, where they are those of syscall(2) */
};

enum agent_operand {
    OPERAND_REGISTER,    /* `base` plus `offset` */
    OPERAND_AT_REGISTER, /* the word stored there */
    OPERAND_AT_ADDRESS,  /* the word at `address` */
    OPERAND_NONE,
};

struct __attribute__((packed, aligned(AGENT_STEP_ALIGNMENT))) agent_step {
    uint8_t kind, operand;
    uint8_t variant; /* of the enum that its kind names */
    uint8_t base;
    int32_t offset; /* STEP_END stops short of this */
    union {
        struct {
            uint32_t region, piece;
        };
        uint64_t address;
    };
};

/* ---- The clock ---- */

/* So that a tick may be longer than a nanosecond, and a product's high word is still the answer. */
enum { AGENT_CLOCK_SHIFT = 3 };

/* The processor's ticks as CLOCK_MONOTONIC. */
struct agent_clock {
    uint64_t ticks, ns; /* at one moment */
    uint64_t scale;     /* nanoseconds a tick, times 2^(64 - AGENT_CLOCK_SHIFT) */
};

static inline uint64_t agent_clock_now(const struct agent_clock *clock)
{
    uint64_t ticks = (arch_read_ticks() - clock->ticks) << AGENT_CLOCK_SHIFT;

    return clock->ns + (uint64_t)((unsigned __int128)ticks * clock->scale >> 64);
}

/* ---- What the agent asks of the tracer, by agent_ask ---- */

enum agent_request {
    ASK_EXIT =
        AGENT_ASK_EXIT, /* with the stack pointer: the tracer takes the thread out of the agent */
    ASK_END_INTERVAL,   /* of a length: the tracer is to read the counters */
    ASK_BEGIN_INTERVAL, /* the same, with no length */
    ASK_MEMORY,         /* of at least a size: sets `free` and `free_end` */
    ASK_DRAIN,          /* the records are full */
    ASK_WATCH,         /* whether a return address has a probe now, or needs none for this target */
    ASK_JUMP_OUTCOME,  /* of a jump to an address, of a kind: sets `jump_outcome` */
    ASK_SHARED_MEMORY, /* of a size: its address. Sets each ledger's `stacks`. */
    ASK_INHERITORS,    /* of a call: sets `inheritors_counts` */
    ASK_HOOK,          /* of a site: it is taken out too, and put there */
};

/* Whether after this system call, those that send a request's signal may be fatal. A program gives
 * up new privileges before it installs a seccomp filter, which it may do unseen. */
static inline bool agent_call_may_filter(uint64_t number, uint64_t first_argument)
{
    uint32_t option = (uint32_t)first_argument;

    return number == SYS_seccomp ||
           (number == SYS_prctl && (option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS ||
                                    option == PR_SET_SYSCALL_USER_DISPATCH));
}

/* ---- Tables that the two share ---- */

/* Return addresses and tail calls' targets that have been asked about, by linear probing; 0 ends a
 * search. A target that is there is measured itself, so its own probes will see the return. */
enum { AGENT_WATCH_SLOTS = 1 << 15 };
#define AGENT_UNWATCHABLE ((uint64_t)1 << 63)
#define AGENT_IS_TARGET ((uint64_t)1 << 62)

static inline uint32_t agent_watch_slot(uint64_t address)
{
    return (uint32_t)(address * 0x9e3779b97f4a7c15U >> 40) % AGENT_WATCH_SLOTS;
}

/* A call that has ended. */
struct agent_record {
    uint32_t region;
    uint16_t ending;
    uint16_t has_columns; /* then one for each follows, and `began` is the call's number */
    uint64_t began, ended;
};

/* ---- A thread's state, in parts by who writes them ---- */

enum {
    AGENT_STACK_BYTES = 12288,
    AGENT_MOST_CLOCKS = 8,
    AGENT_COST_SAMPLES = 15,
    AGENT_CODE_SPANS = 8,
};

enum agent_numbering { NUMBER_IN_THREAD, NUMBER_UNTIL_SKIPPED, NUMBER_ALL };

/* The tracer writes these once, before the thread runs. */
struct agent_settings {
    bool is_raw, wants_calls, wants_times;
    uint8_t numbering;
    uint8_t clock_count, clock_columns[AGENT_MOST_CLOCKS]; /* other than the first column */
    struct agent_clock clock;
    const volatile uint64_t *watched;
    uint64_t records, records_size;
    uint64_t go_runtime, go_runtime_size; /* its code that starts goroutines of its own */
    int64_t goroutine_slot;               /* from the thread pointer; 0 if it is not known */
    struct ledger_rules rules;
};

/* Whole pages. A few such spans cover all the program's code, and little else. */
struct agent_span {
    uint64_t start, end;
};

/* The tracer keeps these up to date. */
struct agent_updates {
    bool tracer_reads; /* the counters, so each probe stops */
    bool is_simple;    /* it does not, and only rings are read */
    bool has_no_clock; /* reading the ticks faults, so the tracer supplies the time too */
    bool has_run_handler;
    bool has_sigreturn_hook;         /* so the end of each handler is seen */
    uint64_t handlers_blocking_trap; /* as a set of signals */
    uint64_t *call_numbers;          /* by region, shared by the whole run */
    struct agent_span code[AGENT_CODE_SPANS];
    struct ledger_jump_outcome jump_outcome;
    uint64_t inheritors_counts[LEDGER_MOST_COLUMNS];
};

/* Both write these, the tracer while the thread is stopped. */
struct agent_exchange {
    uint8_t blocks_trap; /* the program has SIGTRAP blocked in this thread */
    uint64_t free, free_end, records_used;
    /* When the tracer reckoned the thread to be back from a stop in this interval. It is the
     * tracer's to change while `in_interval` is set, and otherwise the agent's. */
    struct reader_switch back_at;
};

/* The agent's own. */
struct agent_progress {
    bool is_ready;
    bool is_quick;    /* the ledger's short cuts apply */
    bool in_interval; /* the reader is marked, and a region is open */
    bool is_calibrating;
    uint32_t sample_count;
    uint64_t probes, calibrate_at, interval_began;
    uint64_t probes_in_delay; /* those whose cost is in the suspended stacks' `delay_ns` */
    uint64_t samples[AGENT_COST_SAMPLES];
    uint64_t gains[LEDGER_MOST_COLUMNS]; /* all but the clocks are 0 between intervals */
    uint64_t costs[LEDGER_MOST_COLUMNS]; /* what an empty interval adds to each column */
};

struct agent_thread_state {
    struct arch_thread_state arch;
    volatile struct agent_exchange exchange;
    struct agent_settings settings;
    volatile struct agent_updates updates;
    struct agent_progress own;
    struct ledger_callbacks callbacks; /* the agent's too, as is the ledger */
    struct ledger ledger;
    struct counter_reader reader; /* the tracer sets it up, and the agent marks it */
    uint8_t stack[AGENT_STACK_BYTES] __attribute__((aligned(16)));
};
