/* Reading a thread's counters with no system call. Both the agent and the tracer run this. */
#include "count/agent.h"

/* The kernel writes a page between two steps of its `lock`, on the CPU of the thread. */
#define BARRIER() __asm__ volatile("" ::: "memory")

struct switch_record {
    struct perf_event_header header;
    uint64_t time_ns;
};

enum { SWITCH_RECORDS = METER_PAGE / sizeof(struct switch_record) };

struct hardware_reading {
    uint64_t count, enabled, running;
    bool is_on_a_counter;
};

static struct hardware_reading read_hardware(const volatile struct perf_event_mmap_page *page,
                                             meter_counter_reader *reader)
{
    struct hardware_reading reading;
    uint32_t lock = 0;

    do {
        lock = page->lock;
        BARRIER();
        uint32_t index = page->index;
        reading = (struct hardware_reading){(uint64_t)page->offset, page->time_enabled,
                                            page->time_running, index != 0};
        if (index && reader && page->cap_user_rdpmc) {
            unsigned spare_bits = 64 - page->pmc_width;
            reading.count += (uint64_t)((int64_t)(reader(index - 1) << spare_bits) >> spare_bits);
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
        (const volatile void *)((const volatile char *)page + METER_PAGE);

    return records[number % SWITCH_RECORDS].time_ns;
}

/* They are the first source, if any. */
static const volatile struct perf_event_mmap_page *switch_page(const struct meter *meter)
{
    return meter->source_count && meter->sources[0].kind == METER_SWITCHES ? meter->sources[0].page
                                                                           : NULL;
}

struct meter_switch meter_next_switch(const struct meter *meter)
{
    const volatile struct perf_event_mmap_page *page = switch_page(meter);
    uint64_t count = page ? switch_count(page) : 0;

    if (count == 0 || count % 2)
        return (struct meter_switch){0};
    return (struct meter_switch){count, switch_time(page, count - 1)};
}

uint64_t meter_take_delay(const struct meter *meter, volatile struct meter_switch *due)
{
    const volatile struct perf_event_mmap_page *page = switch_page(meter);
    uint64_t number = due->number, due_ns = due->time_ns;

    due->number = 0;
    if (!page || !number || switch_count(page) <= number)
        return 0;

    uint64_t came_ns = switch_time(page, number);
    return switch_count(page) - number <= SWITCH_RECORDS && came_ns > due_ns ? came_ns - due_ns : 0;
}

/* The page has task-clock as of the latest switch in, and
 * that record has the time then: so their difference falls by just the time spent off the CPU. */
static void read_switches(const struct meter *meter,
                          const volatile struct perf_event_mmap_page *page, uint64_t *values)
{
    uint64_t count = switch_count(page);
    uint64_t lead = count ? (uint64_t)page->offset - switch_time(page, (count - 1) & ~1UL) : 0;

    for (unsigned column = 1; column < meter->columns; column++) {
        if (meter->kinds[column] == METER_CLOCK)
            values[column] = lead;
        else if (meter->kinds[column] == METER_SWITCH_COUNT)
            values[column] = count / 2;
    }
}

void meter_read_sources(const struct meter *meter, meter_counter_reader *reader, uint64_t *values)
{
    for (unsigned column = 0; column < meter->columns; column++)
        values[column] = 0;
    for (unsigned i = 0; i < meter->source_count; i++) {
        const struct meter_source *source = &meter->sources[i];
        if (source->kind == METER_SWITCHES)
            read_switches(meter, source->page, values);
        else if (source->kind == METER_RING)
            values[source->column] = source->page->data_head / sizeof(struct perf_event_header);
        else
            values[source->column] += read_hardware(source->page, reader).count;
    }
}

static void add_blocks(const struct meter *meter, uint64_t *values)
{
    uint64_t instructions = meter->blocks[0], branches = 0;

    for (unsigned length = METER_BLOCK_SLOTS - 1; length > 0; length--) {
        branches += meter->blocks[length];
        instructions += branches; /* so that each slot is added as often as its length */
    }
    for (unsigned column = 1; column < meter->columns; column++) {
        if (meter->kinds[column] == METER_INSTRUCTIONS)
            values[column] += instructions;
        else if (meter->kinds[column] == METER_BRANCHES)
            values[column] += branches;
    }
}

/* Returns the signature that the values belong to. */
static uint64_t read_all(const struct meter *meter, meter_counter_reader *reader, uint64_t *values)
{
    uint64_t signature = 0;

    do {
        signature = meter_signature(meter);
        BARRIER();
        meter_read_sources(meter, reader, values);
        for (unsigned column = 0; column < meter->columns; column++)
            values[column] += meter->adjustments[column];
        BARRIER();
    } while (meter_signature(meter) != signature);
    if (meter->counts_blocks)
        add_blocks(meter, values);
    return signature;
}

void meter_mark(struct meter *meter, meter_counter_reader *reader)
{
    for (unsigned i = meter->ring_count; i < meter->source_count; i++) {
        struct meter_source *source = &meter->sources[i];
        if (source->enabled_column) {
            struct hardware_reading reading = read_hardware(source->page, NULL);
            source->enabled = reading.enabled;
            source->running = reading.running;
        }
    }
    meter->marked_signature = read_all(meter, reader, meter->marked);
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
static uint64_t running_time(const struct meter_source *source, uint64_t interval_ns)
{
    struct hardware_reading now = read_hardware(source->page, NULL);
    uint64_t ran = now.running - source->running;

    if (now.is_on_a_counter)
        return interval_ns -
               at_most(not_negative(now.enabled - source->enabled - ran), interval_ns);
    return at_most(ran, interval_ns - 1);
}

static void add_group_times(const struct meter *meter, uint64_t interval_ns, uint64_t *gains)
{
    for (unsigned i = meter->ring_count; i < meter->source_count; i++) {
        unsigned enabled = meter->sources[i].enabled_column;
        if (!enabled)
            continue;
        /* A hybrid processor has a leader for each kind of core, and they follow each other. */
        bool is_first = true;
        for (unsigned earlier = meter->ring_count; earlier < i; earlier++)
            is_first &= meter->sources[earlier].enabled_column != enabled;
        gains[enabled] += is_first ? interval_ns : 0;
        gains[enabled + 1] = at_most(
            gains[enabled + 1] + running_time(&meter->sources[i], interval_ns), gains[enabled]);
    }
}

void meter_gains(const struct meter *meter, meter_counter_reader *reader, uint64_t wall_ns,
                 uint64_t *gains)
{
    read_all(meter, reader, gains);
    for (unsigned column = 0; column < meter->columns; column++) {
        gains[column] -= meter->marked[column];
        gains[column] =
            not_negative(gains[column] + (meter->kinds[column] == METER_CLOCK ? wall_ns : 0));
        if (meter->kinds[column] == METER_CLOCK)
            gains[column] = at_most(gains[column], gains[0]);
    }
    add_group_times(meter, gains[0] + 1, gains);
}
