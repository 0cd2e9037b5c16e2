#include "count/agent_reader.h"

/* The kernel writes a page between two steps of its `lock`, on the CPU of the thread. */
#define BARRIER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

struct switch_record {
    struct perf_event_header header;
    uint64_t time_ns;
};

enum { SWITCH_RECORDS = READER_PAGE / sizeof(struct switch_record) };

struct hardware_reading {
    uint64_t count, enabled, running;
    bool is_on_a_counter;
};

static struct hardware_reading read_hardware(const volatile struct perf_event_mmap_page *page,
                                             hardware_reader *read_counter)
{
    struct hardware_reading reading;
    uint32_t lock = 0;

    do {
        lock = page->lock;
        BARRIER();
        uint32_t index = page->index;
        reading = (struct hardware_reading){(uint64_t)page->offset, page->time_enabled,
                                            page->time_running, index != 0};
        if (index && read_counter && page->cap_user_rdpmc) {
            unsigned spare_bits = 64 - page->pmc_width;
            reading.count +=
                (uint64_t)((int64_t)(read_counter(index - 1) << spare_bits) >> spare_bits);
        }
        BARRIER();
    } while (page->lock != lock);
    return reading;
}

/* The records go in, out, in, and so on. */
static uint64_t switch_count(const volatile struct perf_event_mmap_page *page)
{
    uint64_t count = page->data_head / sizeof(struct switch_record);

    BARRIER();
    return count;
}

static uint64_t switch_time(const volatile struct perf_event_mmap_page *page, uint64_t number)
{
    const volatile struct switch_record *records =
        (const volatile void *)((const volatile char *)page + READER_PAGE);

    return records[number % SWITCH_RECORDS].time_ns;
}

/* They are the first source, if any. */
static const volatile struct perf_event_mmap_page *switch_page(const struct counter_reader *reader)
{
    return reader->source_count && reader->sources[0].kind == READER_SWITCHES
               ? reader->sources[0].page
               : NULL;
}

struct reader_switch reader_next_switch(const struct counter_reader *reader)
{
    const volatile struct perf_event_mmap_page *page = switch_page(reader);
    uint64_t count = page ? switch_count(page) : 0;

    if (count == 0 || count % 2)
        return (struct reader_switch){0};
    return (struct reader_switch){count, switch_time(page, count - 1)};
}

uint64_t reader_take_delay(const struct counter_reader *reader, volatile struct reader_switch *due)
{
    const volatile struct perf_event_mmap_page *page = switch_page(reader);
    uint64_t number = due->number, due_ns = due->time_ns;

    due->number = 0;
    if (!page || !number || switch_count(page) <= number)
        return 0;

    uint64_t came_ns = switch_time(page, number);
    return switch_count(page) - number <= SWITCH_RECORDS && came_ns > due_ns ? came_ns - due_ns : 0;
}

/* The page has task-clock as of the latest switch in, and that record has the time then. So their
 * difference falls by just the time spent off the CPU. */
static void read_switches(const struct counter_reader *reader,
                          const volatile struct perf_event_mmap_page *page, uint64_t *values)
{
    uint64_t count = switch_count(page);
    uint64_t lead = count ? (uint64_t)page->offset - switch_time(page, (count - 1) & ~1UL) : 0;

    for (unsigned column = 1; column < reader->columns; column++) {
        if (reader->kinds[column] == READER_CLOCK)
            values[column] = lead;
        else if (reader->kinds[column] == READER_SWITCH_COUNT)
            values[column] = count / 2;
    }
}

void reader_read_sources(const struct counter_reader *reader, hardware_reader *read_counter,
                         uint64_t *values)
{
    for (unsigned column = 0; column < reader->columns; column++)
        values[column] = 0;
    for (unsigned i = 0; i < reader->source_count; i++) {
        const struct reader_source *source = &reader->sources[i];
        if (source->kind == READER_SWITCHES)
            read_switches(reader, source->page, values);
        else if (source->kind == READER_RING)
            values[source->column] = source->page->data_head / sizeof(struct perf_event_header);
        else
            values[source->column] += read_hardware(source->page, read_counter).count;
    }
}

static void add_blocks(const struct counter_reader *reader, uint64_t *values)
{
    uint64_t instructions = reader->blocks[0], branches = 0;

    for (unsigned length = READER_BLOCK_SLOTS - 1; length > 0; length--) {
        branches += reader->blocks[length];
        instructions += branches; /* so that each slot is added as often as its length */
    }
    for (unsigned column = 1; column < reader->columns; column++) {
        if (reader->kinds[column] == READER_INSTRUCTIONS)
            values[column] += instructions;
        else if (reader->kinds[column] == READER_BRANCHES)
            values[column] += branches;
    }
}

/* Returns the signature that the values belong to. */
static uint64_t read_all(const struct counter_reader *reader, hardware_reader *read_counter,
                         uint64_t *values)
{
    uint64_t signature = 0;

    do {
        signature = reader_signature(reader);
        BARRIER();
        reader_read_sources(reader, read_counter, values);
        for (unsigned column = 0; column < reader->columns; column++)
            values[column] += reader->adjustments[column];
        BARRIER();
    } while (reader_signature(reader) != signature);
    if (reader->counts_blocks)
        add_blocks(reader, values);
    return signature;
}

void reader_mark(struct counter_reader *reader, hardware_reader *read_counter)
{
    for (unsigned i = reader->ring_count; i < reader->source_count; i++) {
        struct reader_source *source = &reader->sources[i];
        if (source->enabled_column) {
            struct hardware_reading reading = read_hardware(source->page, NULL);
            source->enabled = reading.enabled;
            source->running = reading.running;
        }
    }
    reader->marked_signature = read_all(reader, read_counter, reader->marked);
}

static uint64_t at_most(uint64_t value, uint64_t limit)
{
    return value < limit ? value : limit;
}

static uint64_t not_negative(uint64_t value)
{
    return (int64_t)value < 0 ? 0 : value;
}

/* A page's times move only when its group gets or loses the counters. While it has them, the time
 * that it has gone without is up to date; while it has not, the time that it has run is. */
static uint64_t running_time(const struct reader_source *source, uint64_t interval_ns)
{
    struct hardware_reading now = read_hardware(source->page, NULL);
    uint64_t ran = now.running - source->running;

    if (now.is_on_a_counter)
        return interval_ns -
               at_most(not_negative(now.enabled - source->enabled - ran), interval_ns);
    return at_most(ran, interval_ns - 1);
}

static void add_group_times(const struct counter_reader *reader, uint64_t interval_ns,
                            uint64_t *gains)
{
    for (unsigned i = reader->ring_count; i < reader->source_count; i++) {
        unsigned enabled = reader->sources[i].enabled_column;
        if (!enabled)
            continue;
        /* A hybrid processor has a leader for each kind of core, and they follow each other. */
        bool is_first = true;
        for (unsigned earlier = reader->ring_count; earlier < i; earlier++)
            is_first &= reader->sources[earlier].enabled_column != enabled;
        gains[enabled] += is_first ? interval_ns : 0;
        gains[enabled + 1] = at_most(
            gains[enabled + 1] + running_time(&reader->sources[i], interval_ns), gains[enabled]);
    }
}

void reader_gains(const struct counter_reader *reader, hardware_reader *read_counter,
                  uint64_t wall_ns, uint64_t *gains)
{
    read_all(reader, read_counter, gains);
    for (unsigned column = 0; column < reader->columns; column++) {
        gains[column] -= reader->marked[column];
        gains[column] =
            not_negative(gains[column] + (reader->kinds[column] == READER_CLOCK ? wall_ns : 0));
        if (reader->kinds[column] == READER_CLOCK)
            gains[column] = at_most(gains[column], gains[0]);
    }
    add_group_times(reader, gains[0] + 1, gains);
}
