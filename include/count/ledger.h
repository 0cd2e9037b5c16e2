/* The ledger: one thread's account of the regions that it is in. A call belongs to its stack, so
 * when the thread switches fibers or goroutines, the open calls go with the stack.
 *
 * Actions and readings go in; calls, totals, selves and distributions come out. It uses no libc,
 * so that the same code can run inside the target. */
#pragma once

#include "binary/probe_action.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The frame address of a span, which no return or unwinding reaches. */
#define LEDGER_NO_FRAME UINT64_MAX

/* Go moves its stacks, of up to 1 GB. So an address on one is known by the goroutine and the
 * distance from the top. Two goroutines' records are at least 256 bytes apart. */
#define LEDGER_GO_DEPTHS (((uint64_t)1 << 30) - 1)

static inline uint64_t ledger_go_frame(uint64_t goroutine, uint64_t depth)
{
    return ((uint64_t)1 << 62 | (uint64_t)(uint32_t)(goroutine >> 8) << 30 | LEDGER_GO_DEPTHS) -
           depth;
}

static inline bool ledger_is_go_frame(uint64_t frame)
{
    return frame >> 62 == 1;
}

/* Where an unwinder loads the stack pointer, it has yet to pop the address that it jumps to. The
 * frame that is landed in makes calls, so it is more than this high, after longjmp too. */
#define LEDGER_JUMP_SLACK 8

enum {
    LEDGER_MOST_COLUMNS = 200,
    LEDGER_MOST_DEPTH = 10000000,
    LEDGER_MOST_POPPED = 512, /* bytes of arguments that a callee may pop as it returns */
    LEDGER_MOST_NODES = 4000000,
    LEDGER_HISTOGRAM_SIZES = 12,
};

enum ledger_ending {
    LEDGER_RETURNED,
    LEDGER_UNWOUND,
    LEDGER_UNFINISHED,
    LEDGER_MISSED, /* unwound unseen, and so closed late */
    LEDGER_ENDINGS,
};

/* The distribution of one column over a region's outermost calls. */
struct ledger_distribution {
    uint64_t samples, min, max, max_call;
    struct ledger_histogram *histogram; /* NULL while all samples are the same */
};

struct ledger_sums {
    uint64_t total, self;
    uint64_t total_before_call;
    uint64_t outside; /* the reading less the total: constant while the region is open */
};

struct ledger_account {
    uint32_t region;
    uint32_t depth; /* open frames */
    bool in_call;   /* an outermost call has begun, and is open or paused */
    bool skipping;
    uint8_t has_started_goroutines;
    uint64_t number; /* of that call */
    uint64_t epoch;  /* the ledger's, when the region last became open */
    uint64_t calls, outermost_calls;
    uint64_t short_calls; /* of those; see ledger_is_too_short */
    uint64_t endings[LEDGER_ENDINGS];
    uint64_t began, paused;      /* stamps: of that call, and of when it was last open */
    uint64_t inheritors;         /* the engine's number for that call, if it has started threads */
    uint64_t first_ended;        /* the stamp then, or 0 */
    struct ledger_account *next; /* in the order made */
    struct ledger_distribution *distributions; /* see ledger_distribution_count; or NULL */
    struct ledger_sums sums[];                 /* one for each column */
};

/* What is the same for all threads of a run. The first column is wall time, and the last is the
 * wall time that was the probes' own. */
struct ledger_rules {
    uint32_t columns;
    uint32_t own_columns;  /* so many of the last are about fnstat, and have no distribution */
    uint32_t delay_column; /* the time that fnstat may have added to a call's waits; or 0 */
    uint64_t skip;
    bool keep_distributions, keep_tree;
    /* For a column that may be multiplexed, the column of its enabled time; the running time
     * follows that. Else 0. */
    uint8_t enabled_column[LEDGER_MOST_COLUMNS];
};

static inline unsigned ledger_distribution_count(const struct ledger_rules *rules)
{
    return rules->keep_distributions ? rules->columns - rules->own_columns : 0;
}

struct ledger;

/* What a ledger needs from its surroundings. */
struct ledger_callbacks {
    /* Zeroed and aligned to 16, or NULL. The ledger's owner frees it all in the end. */
    void *(*allocate)(struct ledger *ledger, size_t size);
    /* Numbers a region's outermost calls across threads. If NULL, each thread numbers its own. */
    uint64_t (*next_number)(struct ledger *ledger, uint32_t region);
    /* May be NULL. Told of each outermost call that is not skipped; see ledger_call_value. */
    void (*call_ended)(struct ledger *ledger, const struct ledger_account *account,
                       enum ledger_ending ending);
    /* May be NULL. Told of the stamps of every call that is not skipped, inner ones too. */
    void (*call_timed)(struct ledger *ledger, uint32_t region, uint64_t began, uint64_t ended,
                       enum ledger_ending ending);
    /* As `allocate`, but all of the program's threads can use it, and it outlasts them. Any call
     * of it gives the ledger its `stacks`. */
    void *(*allocate_shared)(struct ledger *ledger, size_t size);
    /* May be NULL. A call with `inheritors` is ending. Stores what those have counted in each
     * column. */
    void (*count_inheritors)(struct ledger *ledger, uint64_t inheritors, uint64_t *columns);
};

/* A region as it runs inside those above it. Its total is the sum of the selves below it. */
struct ledger_node {
    struct ledger_node *parent;
    struct ledger_node *chained; /* the next in its slot of the ledger's table */
    struct ledger_node *next;    /* in the order made, in which a parent comes first */
    struct ledger_node *twin;    /* in the ledger that this one was last merged into */
    uint32_t region;
    uint32_t number, parent_number; /* in that order, from 1; a root's parent is 0 */
    uint64_t calls;
    uint64_t inheritors_ns; /* of the wall time below it, which passed alongside its own */
    uint64_t self[];
};

struct ledger_frame {
    struct ledger_frame *below;
    struct ledger_account *account;
    struct ledger_node *node; /* NULL unless the tree is kept */
    uint64_t began;
    uint64_t address;
    uint64_t lowest; /* no frame from here down has a lower address, which ends searches early */
    uint64_t calls;  /* that end with it: several after a ring of tail calls */
    uint64_t calls_after; /* the account's calls, once this frame's is counted */
    uint32_t piece;
    bool has_left; /* by a tail call */
    bool is_continuation;
};

/* A number that tells open frames apart. */
static inline uint64_t ledger_frame_id(const struct ledger_frame *frame)
{
    return frame->address ^ (uintptr_t)frame->account;
}

enum ledger_fault { LEDGER_SOUND, LEDGER_OUT_OF_MEMORY, LEDGER_TOO_DEEP, LEDGER_TREE_TOO_LARGE };

/* ---- Jumps ---- A load of the stack pointer abandons frames, or switches stacks. */

enum ledger_jump_kind {
    LEDGER_BY_UNWINDER,   /* which never switches */
    LEDGER_BY_JUMP,       /* as __builtin_longjmp: one that goes upwards is taken not to switch */
    LEDGER_BY_LONGJMP,    /* it may do either; the return address is on top of the stack */
    LEDGER_BY_SETCONTEXT, /* likewise, but a switch is the likelier */
    LEDGER_BY_SWAP,       /* it keeps the old stack pointer, to come back to */
    /* For these, `to` is made by ledger_go_frame. */
    LEDGER_GO_PARK,
    LEDGER_GO_RUN, /* and `from` is where the scheduler's frames begin, on the thread's own stack */
    LEDGER_GO_EXIT,
    LEDGER_GO_START, /* no jump, but a `go` statement of the program's */
};

struct ledger_jump {
    enum ledger_jump_kind kind;
    uint64_t from, to;
    bool may_be_in_handler; /* and so on the alternate signal stack */
};

/* What the tracer has found out about a jump. */
struct ledger_jump_outcome {
    uint64_t is_switch;
    struct {
        uint64_t low, high; /* as for ledger_unwind */
    } left[2];
};

/* A frame of a stack that no thread is running. */
struct ledger_suspended {
    struct ledger_suspended *above;
    uint64_t address, began, calls;
    uint32_t region, piece;
    uint8_t has_left, is_continuation;

    /* In a stack's first frame. */
    uint8_t is_exact; /* it will be resumed just where it was left */
    uint64_t highest, stamp, delay_ns;

    /* In a region's first frame: its account's state, and the call's value so far. */
    uint8_t in_call, skipping;
    uint64_t number, call_began, inheritors;
    uint64_t columns[];
};

enum { LEDGER_STACK_BUCKETS = 2048, LEDGER_BUCKET_SLOTS = 7 };

struct ledger_bucket {
    struct ledger_slot {
        uint64_t stack_pointer; /* 0 if it is free */
        struct ledger_suspended *frames;
    } slots[LEDGER_BUCKET_SLOTS];
    struct ledger_bucket *next;
};

/* The suspended stacks of one program that have open calls. Any thread may resume one. It takes no
 * lock, as the tracer may stop one thread anywhere and wait for another. Starts zeroed. */
struct ledger_stacks {
    uint64_t count;
    uint64_t spare; /* the first unused record, and a tag against ABA */
    uint64_t batches;
    uint64_t delay_ns; /* the time that probes and stops have taken, in all threads */
    struct ledger_bucket buckets[LEDGER_STACK_BUCKETS];
};

/* ---- The ledger ---- */

/* Starts zeroed, but for the first two members. */
struct ledger {
    const struct ledger_rules *rules;
    const struct ledger_callbacks *callbacks;
    struct ledger_frame *top, *spare;
    struct ledger_account **accounts; /* by region; NULL where it was never entered */
    struct ledger_account *first_account, *last_account;
    struct ledger_node *first_node, *last_node;
    struct ledger_node **node_table; /* by parent and region */
    uint32_t node_room, account_room;
    enum ledger_fault fault; /* once set, a call may have been lost */
    uint64_t epoch;          /* goes up with each ledger_advance */
    uint64_t stamp;          /* any clock that all threads share; the engine sets it */
    bool is_inheritor;       /* it counts outside regions too, for a call in another thread */
    bool has_shared_calls;   /* a call's value may hold what other threads counted */
    uint64_t now[LEDGER_MOST_COLUMNS];

    struct ledger_stacks *stacks;   /* NULL until one is suspended */
    struct ledger_jump resumed_by;  /* the last jump, if it resumed calls */
    uint64_t stack_low, stack_high; /* known to lie in one stack */
    struct ledger_histogram *spare_histograms[LEDGER_HISTOGRAM_SIZES]; /* outgrown ones */
};

/* A thread may have entered few of very many regions. */
#define ledger_each_account(account, ledger)                                                       \
    for (struct ledger_account * (account) = (ledger)->first_account; account;                     \
         (account) = (account)->next)

static inline bool ledger_is_open(const struct ledger *ledger)
{
    return ledger->top || ledger->is_inheritor;
}

/* What the call that has just ended added to a column. */
static inline uint64_t ledger_call_value(const struct ledger_account *account, unsigned column)
{
    return account->sums[column].total - account->sums[column].total_before_call;
}

/* The probes' cost is known to about a tenth. So a time that is not over twice that cost may be
 * off by more than 5%. */
static inline bool ledger_is_too_short(uint64_t time, uint64_t cost)
{
    return time <= 2 * cost;
}

/* The one place where what the probes and stops have cost is taken off an interval's gains, and
 * added to the last column. No gain falls below 0. `debts` may be NULL; it carries what an interval
 * was too short to pay on to the next, so that noise does not add up one way. */
void ledger_subtract_overhead(const struct ledger_rules *rules, uint64_t *gains,
                              const uint64_t *costs, uint64_t *debts);
/* Adds what each column has gained since the last action. */
void ledger_advance(struct ledger *ledger, const uint64_t *gains);
void ledger_apply(struct ledger *ledger, struct probe_action action, uint64_t frame);
/* Ends what is open in activations whose frame address is above `low` and at most `high`. */
void ledger_unwind(struct ledger *ledger, uint64_t low, uint64_t high, enum ledger_ending ending);
/* False, having done nothing, if it takes the tracer to tell what the jump does. */
bool ledger_take_jump(struct ledger *ledger, struct ledger_jump jump);
/* After that, with the tracer's answer. */
void ledger_finish_jump(struct ledger *ledger, struct ledger_jump jump,
                        struct ledger_jump_outcome outcome);
/* Whether anything is open in that activation. */
bool ledger_holds(const struct ledger *ledger, uint64_t frame);
/* Ends everything: open calls as `ending`, and paused ones as returned. */
void ledger_finish(struct ledger *ledger, enum ledger_ending ending);

/* Adds a finished ledger's accounts to another's. */
void ledger_merge(struct ledger *into, const struct ledger *from);
/* Its two halves. The tree is added, or with a `sign` of -1 taken off, below `node`, if that is not
 * NULL: it is then that of a thread which the node's call started. */
void ledger_merge_accounts(struct ledger *into, const struct ledger *from);
void ledger_merge_tree(struct ledger *into, struct ledger_node *node, const struct ledger *from,
                       int sign);
/* A region's account, or its node inside `parent`, made if need be. NULL on a fault. */
struct ledger_account *ledger_account(struct ledger *ledger, uint32_t region);
struct ledger_node *ledger_node(struct ledger *ledger, struct ledger_node *parent, uint32_t region);
/* A region's total so far, though it be open. */
uint64_t ledger_total(const struct ledger *ledger, uint32_t region, unsigned column);
/* A ledger in memory that cannot be trusted. */
struct ledger_source {
    const void *ledger;
    /* Copies from there, or refuses if that is not the ledger's memory. */
    bool (*fetch)(const struct ledger_source *source, const void *from, void *to, size_t size);
    size_t bytes;     /* that it has in all */
    uint32_t regions; /* that there are */
};

/* Copies it into an empty ledger with the same rules. False if it makes no sense. If it was stopped
 * in the midst of an action, its calls, open frames and totals are those of before or of after. */
bool ledger_import(struct ledger *into, const struct ledger_source *source);
/* Ends, in an empty ledger, the calls of all the stacks that are left suspended. The source's
 * `ledger` is a struct ledger_stacks. False if it makes no sense. */
bool ledger_import_stacks(struct ledger *into, const struct ledger_source *source);
/* Whether a finished ledger's numbers agree with each other, as they do unless it was damaged or
 * stopped in the midst of an action. */
bool ledger_adds_up(const struct ledger *ledger);
/* The value that `percent` of the samples do not exceed. */
uint64_t ledger_percentile(const struct ledger_distribution *distribution, unsigned percent);
/* count * enabled / running, for a multiplexed counter. `running` is not 0. */
uint64_t ledger_scale(uint64_t count, uint64_t enabled, uint64_t running);
