/* Reading a thread's counters with no system call, from pages that the kernel maps. The agent does
 * it for its own thread, and the tracer for one that is off its CPU. */
#pragma once

#include "count/ledger.h"

#include <linux/perf_event.h>

enum reader_source_kind {
    READER_SWITCHES, /* task-clock, with a ring of switch records: a header and a time */
    READER_RING,     /* a ring with a bare header for each event */
    READER_HARDWARE, /* no ring; read by an instruction */
};

struct reader_source {
    const volatile struct perf_event_mmap_page *page;
    uint16_t kind, column;
    uint16_t enabled_column;   /* for the leader of a hardware group, else 0 */
    uint64_t enabled, running; /* as the page had them at the mark */
};

enum reader_column_kind {
    READER_COUNT,
    READER_CLOCK,
    READER_SWITCH_COUNT,
    READER_INSTRUCTIONS,
    READER_BRANCHES
};
enum { READER_MOST_SOURCES = LEDGER_MOST_COLUMNS, READER_PAGE = 4096, READER_BLOCK_SLOTS = 16 };

/* A column's reading is what its sources say plus its adjustment. The tracer uses that to take its
 * stops out, and to supply the counts itself while there are no sources. A clock runs as wall time
 * does, plus the change in its reading. */
struct counter_reader {
    volatile uint64_t changes; /* goes up whenever the tracer has changed anything here */
    uint64_t marked_signature;
    uint32_t columns;
    uint32_t source_count;
    uint32_t ring_count; /* the first sources; the rest are hardware */
    /* Translated code counts here. Slot n is the blocks of n instructions that end in a branch, and
     * slot 0 all other instructions. So a block takes one addition, and few wait for each other. */
    uint64_t blocks[READER_BLOCK_SLOTS];
    bool counts_blocks;
    uint8_t kinds[LEDGER_MOST_COLUMNS];
    struct reader_source sources[READER_MOST_SOURCES];
    volatile uint64_t adjustments[LEDGER_MOST_COLUMNS];
    uint64_t marked[LEDGER_MOST_COLUMNS];
};

/* Reads a hardware counter. Where it is NULL the thread must be off its CPU. */
typedef uint64_t hardware_reader(uint32_t counter);

/* While this stays the same, so does every reading but the hardware's. */
static inline uint64_t reader_signature(const struct counter_reader *reader)
{
    uint64_t signature = reader->changes;

    for (uint32_t i = 0; i < reader->ring_count; i++)
        signature += reader->sources[i].page->data_head;
    return signature;
}

/* The sources alone. */
void reader_read_sources(const struct counter_reader *reader, hardware_reader *read_counter,
                         uint64_t *values);
void reader_mark(struct counter_reader *reader, hardware_reader *read_counter);
/* What each column has gained since the mark, which was `wall_ns` ago. */
void reader_gains(const struct counter_reader *reader, hardware_reader *read_counter,
                  uint64_t wall_ns, uint64_t *gains);

/* A switch record, by its number, and a time on the records' clock. */
struct reader_switch {
    uint64_t number, time_ns;
};

/* For a thread that is off its CPU: the record that it will get next, and when it left. Zeros if
 * there are no records. */
struct reader_switch reader_next_switch(const struct counter_reader *reader);
/* How much later than `due` that record came, if it can still be read. Clears `due`. */
uint64_t reader_take_delay(const struct counter_reader *reader, volatile struct reader_switch *due);
