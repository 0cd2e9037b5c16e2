/* The agent: freestanding code that runs inside the target, and the memory that it shares with us.
 *
 * A stub switches to the agent's own stack and calls it with a list of steps. The agent reads the
 * clock and the counters, applies the steps to the thread's ledger, and reads them again, so that
 * its own work is in no count. For what it cannot do it stops its thread, and asks the tracer. */
#ifndef FNSTAT_COUNT_AGENT_H
#define FNSTAT_COUNT_AGENT_H

/* Where the stubs and the assembly find the first members of a block, from the gs base. */
#define AGENT_SAVED_SP 0
#define AGENT_STACK_TOP 8
#define AGENT_ENTRY 16
#define AGENT_STOPS_AT_EXIT 24
#define AGENT_SELF 32
#define AGENT_TRACER 40
#define AGENT_STOPS_BY_SIGNAL 48

#define AGENT_ASK_EXIT 0

/* In the siginfo of the SIGURG that the agent sends to its own thread; see tracee_is_own_stop. */
#define AGENT_STOP_MARK 0x666e7374
/* In r9 of a helper process; see tracee_start_helper. */
#define AGENT_HELPER_MARK 0x7265706c65686e66

/* The agent's entry keeps the flags and 16 registers below its return address. */
#define AGENT_SAVED_BYTES 136
/* The steps follow the jump that the return address points at. */
#define AGENT_JUMP_BYTES 5
#define AGENT_STEP_ALIGNMENT 4

#define AGENT_STEP_WATCH 1 /* see probe.watch_return */
#define AGENT_STEP_STACK_JUMP                                                                      \
    2                      /* the value is where a jump is taking rsp, or in Go the goroutine */
#define AGENT_STEP_EMPTY 4 /* the agent is measuring its own cost */
#define AGENT_STEP_IN_MEMORY 8
#define AGENT_STEP_LAST 16
#define AGENT_STEP_TARGET 32 /* the value is where the tail call that follows is going */
#define AGENT_STEP_FIXED 64  /* `region` and `piece` hold an address, in place of the register */
#define AGENT_STEP_GO 128    /* the frame is on a goroutine's stack, which may move */

#ifndef __ASSEMBLER__

#include "count/ledger.h"

#include <linux/perf_event.h>
#include <linux/prctl.h>
#include <sys/syscall.h>

/* In place of a ledger's action, in the only step of a call. Its `region` and `piece` hold the
 * hook's address. */
enum agent_hook {
    AGENT_HOOK = PROBE_RETURNED_TO + 1, /* the tracer must see it */
    AGENT_HOOK_SYSTEM_CALL,             /* it may have to, by the call and its arguments */
    AGENT_HOOK_SYSCALL_FUNCTION,        /* likewise, where they are those of syscall(2) */
};

/* One probe. Its frame address is a register plus an offset, or the word stored there. */
struct agent_step {
    uint8_t flags, op, base;
    uint8_t jump; /* a landing's kind */
    int32_t offset;
    uint32_t region, piece;
};

/* ---- The meter: a thread's counters, read from pages that the kernel maps ---- */

enum meter_source_kind {
    METER_SWITCHES, /* task-clock, with a ring of switch records: a header and a time */
    METER_RING,     /* a ring with a bare header for each event */
    METER_HARDWARE, /* no ring; read with rdpmc */
};

struct meter_source {
    const volatile struct perf_event_mmap_page *page;
    uint16_t kind, column;
    uint16_t enabled_column;   /* for the leader of a hardware group, else 0 */
    uint64_t enabled, running; /* as the page had them at the mark */
};

enum meter_column_kind {
    METER_COUNT,
    METER_CLOCK,
    METER_SWITCH_COUNT,
    METER_INSTRUCTIONS,
    METER_BRANCHES
};
enum { METER_MOST_SOURCES = LEDGER_MOST_COLUMNS, METER_PAGE = 4096, METER_BLOCK_SLOTS = 16 };

/* A column's reading is what its sources say plus its adjustment. The tracer uses that to take its
 * stops out, and to supply the counts itself while there are no sources. A clock runs as wall time
 * does, plus the change in its reading. */
struct meter {
    volatile uint64_t changes; /* goes up whenever the tracer has changed anything here */
    uint64_t marked_signature;
    uint32_t columns;
    uint32_t source_count;
    uint32_t ring_count; /* the first sources; the rest are hardware */
    /* Translated code counts here. Slot n is the blocks of n instructions that end in a branch, and
     * slot 0 all other instructions. So a block takes one addition, and few wait for each other. */
    uint64_t blocks[METER_BLOCK_SLOTS];
    bool counts_blocks;
    uint8_t kinds[LEDGER_MOST_COLUMNS];
    struct meter_source sources[METER_MOST_SOURCES];
    volatile uint64_t adjustments[LEDGER_MOST_COLUMNS];
    uint64_t marked[LEDGER_MOST_COLUMNS];
};

/* rdpmc. Where it is NULL the thread must be off its CPU. */
typedef uint64_t meter_counter_reader(uint32_t counter);

/* While this stays the same, so does every reading but the hardware's. */
static inline uint64_t meter_signature(const struct meter *meter)
{
    uint64_t signature = meter->changes;

    for (uint32_t i = 0; i < meter->ring_count; i++)
        signature += meter->sources[i].page->data_head;
    return signature;
}

/* The sources alone. */
void meter_read_sources(const struct meter *meter, meter_counter_reader *reader, uint64_t *values);
void meter_mark(struct meter *meter, meter_counter_reader *reader);
/* What each column has gained since the mark, which was `wall_ns` ago. */
void meter_gains(const struct meter *meter, meter_counter_reader *reader, uint64_t wall_ns,
                 uint64_t *gains);

/* A switch record, by its number, and a time on the records' clock. */
struct meter_switch {
    uint64_t number, time_ns;
};

/* For a thread that is off its CPU: the record that it will get next, and when it left. Zeros if
 * there are no records. */
struct meter_switch meter_next_switch(const struct meter *meter);
/* How much later than `due` that record came, if it can still be read. Clears `due`. */
uint64_t meter_take_delay(const struct meter *meter, volatile struct meter_switch *due);

/* So that a tick may be longer than a nanosecond, and a product's high word is still the answer. */
enum { AGENT_CLOCK_SHIFT = 3 };

/* The time stamp counter as CLOCK_MONOTONIC. */
struct agent_clock {
    uint64_t ticks, ns; /* at one moment */
    uint64_t scale;     /* nanoseconds a tick, times 2^(64 - AGENT_CLOCK_SHIFT) */
};

static inline uint64_t agent_clock_now(const struct agent_clock *clock)
{
    uint64_t ticks = (__builtin_ia32_rdtsc() - clock->ticks) << AGENT_CLOCK_SHIFT;

    return clock->ns + (uint64_t)((unsigned __int128)ticks * clock->scale >> 64);
}

/* ---- What the agent asks of the tracer ---- The request and its arguments are in r12, r13 and
 * r14, and the answer goes in rax. It is 0 if the tracer has died. */

enum agent_request {
    ASK_EXIT = AGENT_ASK_EXIT, /* with rsp: the tracer takes the thread out of the agent */
    ASK_END_INTERVAL,   /* of a length: a cold thread wants its adjustments brought up to date */
    ASK_BEGIN_INTERVAL, /* the same, with no length */
    ASK_MEMORY,         /* of at least a size: sets `free` and `free_end` */
    ASK_DRAIN,          /* the records are full */
    ASK_WATCH,         /* whether a return address has a probe now, or needs none for this target */
    ASK_JUMP_OUTCOME,  /* of a jump to an address, of a kind: sets `landing` */
    ASK_SHARED_MEMORY, /* of a size: its address. Sets each ledger's `stacks`. */
    ASK_INHERITORS,    /* of a call: sets `inheritors_counts` */
    ASK_HOOK,          /* of a site: it is taken out too, and put there */
};

/* Whether after this system call, those that send a request's signal may be fatal. A program gives
 * up new privileges before it installs a seccomp filter, which it may do in a way that is not seen.
 */
static inline bool agent_call_may_filter(uint64_t number, uint64_t first_argument)
{
    uint32_t option = (uint32_t)first_argument;

    return number == SYS_seccomp ||
           (number == SYS_prctl && (option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS ||
                                    option == PR_SET_SYSCALL_USER_DISPATCH));
}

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

enum {
    AGENT_MAGIC = 0x666e7374,
    AGENT_STACK_BYTES = 12288,
    AGENT_MOST_CLOCKS = 8,
    AGENT_COST_SAMPLES = 15,
};

enum agent_numbering { NUMBER_IN_THREAD, NUMBER_UNTIL_SKIPPED, NUMBER_ALL };

/* One thread's state; its gs base points here. The tracer fills in what comes before `is_ready`. */
/* Whole pages. A few such spans cover all the program's code, and little else. */
enum { AGENT_CODE_SPANS = 8 };

struct agent_span {
    uint64_t start, end;
};

struct agent_thread_state {
    uint64_t saved_sp, stack_top, entry;
    volatile bool stops_at_exit;
    struct agent_thread_state *self;
    const volatile uint32_t *tracer; /* its thread id, which the kernel clears when it dies */
    volatile bool stops_by_signal;   /* or else by a breakpoint */
    uint64_t saved_rax, saved_rcx;   /* by translated code */

    volatile uint8_t blocks_trap;             /* the program has SIGTRAP blocked in this thread */
    volatile bool has_sigreturn_hook;         /* so the end of each handler is seen */
    volatile uint64_t handlers_blocking_trap; /* as a set of signals */

    uint32_t magic;
    volatile bool is_cold;      /* the tracer reads the counters */
    volatile bool is_simple;    /* it is not cold, and has no hardware sources */
    volatile bool has_no_clock; /* rdtsc faults, so the tracer supplies the time too */
    volatile bool has_run_handler;
    bool is_raw, wants_calls, wants_times;
    uint8_t numbering;
    uint8_t clock_count, clock_columns[AGENT_MOST_CLOCKS]; /* other than the first column */
    struct agent_clock clock;
    const volatile uint64_t *watched;
    uint64_t *call_numbers; /* by region, shared by the whole run */
    volatile uint64_t free, free_end;
    volatile uint64_t records, records_size, records_used;
    volatile struct ledger_jump_outcome landing;
    uint64_t go_runtime, go_runtime_size; /* its code that starts goroutines of its own */
    int64_t goroutine_slot;               /* from the fs base; 0 if it is only known to be in r14 */
    /* When the tracer reckoned a hot thread to be back from a stop in this interval. It is the
     * tracer's to change while `in_interval` is set, and otherwise the agent's. */
    volatile struct meter_switch back_at;

    bool is_ready;
    bool is_quick;    /* the ledger's short cuts apply */
    bool in_interval; /* the meter is marked, and a region is open */
    bool is_calibrating;
    uint32_t sample_count;
    uint64_t probes, calibrate_at, interval_began, interval_cost;
    uint64_t probes_in_delay; /* those whose cost is in the suspended stacks' `delay_ns` */
    struct ledger_callbacks host;
    struct ledger ledger;
    struct ledger_rules rules; /* the tracer fills in these two as well */
    struct meter meter;
    uint64_t gains[LEDGER_MOST_COLUMNS];      /* all but the clocks are 0 between intervals */
    uint64_t own_counts[LEDGER_MOST_COLUMNS]; /* what an empty interval adds to the hardware's */
    volatile uint64_t inheritors_counts[LEDGER_MOST_COLUMNS];
    uint64_t samples[AGENT_COST_SAMPLES];
    struct agent_span code[AGENT_CODE_SPANS]; /* the tracer fills them in */
    uint8_t stack[AGENT_STACK_BYTES] __attribute__((aligned(16)));
};

/* ---- The code, as the tracer copies it into a target ---- It runs at any address. */

/* It begins with this, which gives offsets in it. */
struct agent_header {
    uint32_t entry;
    uint32_t leave, exit; /* from the first to the second, it only restores the registers */
    uint32_t signalled, unblocked; /* the two places where a request's signal can arrive */
    uint32_t ask;                  /* the breakpoint of a request */
    uint32_t answered;
    uint32_t empty_trip;                          /* stops as a request does */
    uint32_t inferior_call, inferior_call_record; /* see struct tracee_recovery */
    uint32_t peek; /* a load of three bytes that may fault, as may the prefix before it */
};

extern const uint8_t agent_code[], agent_code_end[];

#endif
#endif
