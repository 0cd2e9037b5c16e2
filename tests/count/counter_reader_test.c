/* The agent's reading of counters, on made-up pages and a made-up rdpmc. */
#include "count/agent_reader.h"
#include "support/support.h"

enum { TIME, CLOCK, SWITCHES, FAULTS, CYCLES, ENABLED, RUNNING, COST, COLUMNS };
enum { WIDTH = 48, MOST_PAGES = 4, COUNTERS = 4 };
enum { INTERVAL = 999, GROUP_INTERVAL = INTERVAL + 1 }; /* a group's times are never 0 */

struct switch_record {
    struct perf_event_header header;
    uint64_t time_ns;
};

struct mapping {
    union {
        struct perf_event_mmap_page page;
        char bytes[READER_PAGE];
    };
    struct switch_record records[READER_PAGE / sizeof(struct switch_record)];
};

static struct machine {
    struct counter_reader reader;
    struct mapping mappings[MOST_PAGES];
    uint64_t counters[COUNTERS];
    unsigned reads;
    void (*interruption)(void); /* happens once, within the next rdpmc */
    uint64_t gains[COLUMNS];
} machine;

static uint64_t made_up_rdpmc(uint32_t counter)
{
    void (*interruption)(void) = machine.interruption;

    assert_in_range(counter, 0, COUNTERS - 1);
    machine.reads++;
    machine.interruption = NULL;
    if (interruption)
        interruption();
    return machine.counters[counter] & ((1ULL << WIDTH) - 1);
}

static int reset(void **state)
{
    (void)state;
    memset(&machine, 0, sizeof machine);
    machine.reader.columns = COLUMNS;
    machine.reader.kinds[TIME] = machine.reader.kinds[CLOCK] = READER_CLOCK;
    machine.reader.kinds[SWITCHES] = READER_SWITCH_COUNT;
    return 0;
}

/* Rings must come first. */
static struct perf_event_mmap_page *add_source(enum reader_source_kind kind, uint16_t column)
{
    struct counter_reader *reader = &machine.reader;
    struct perf_event_mmap_page *page = &machine.mappings[reader->source_count].page;

    reader->sources[reader->source_count++] = (struct reader_source){
        .page = page,
        .kind = kind,
        .column = column,
        .enabled_column = kind == READER_HARDWARE ? ENABLED : 0,
    };
    reader->ring_count += kind != READER_HARDWARE;
    return page;
}

/* An index is the counter's number plus one, or 0 while the event has none. */
static struct perf_event_mmap_page *add_cycles(uint32_t index, int64_t offset)
{
    struct perf_event_mmap_page *page = add_source(READER_HARDWARE, CYCLES);

    page->cap_user_rdpmc = 1;
    page->pmc_width = WIDTH;
    page->index = index;
    page->offset = offset;
    return page;
}

static uint64_t reading_of(unsigned column)
{
    uint64_t values[COLUMNS];

    reader_read_sources(&machine.reader, made_up_rdpmc, values);
    return values[column];
}

static void begin_interval(void)
{
    reader_mark(&machine.reader, made_up_rdpmc);
}

static void end_interval(uint64_t wall_ns)
{
    reader_gains(&machine.reader, made_up_rdpmc, wall_ns, machine.gains);
}

/* ---- Hardware ---- */

static void a_reading_is_the_offset_plus_the_indexed_counter(void **state)
{
    (void)state;
    add_cycles(3, 1000);
    machine.counters[2] = 234;
    machine.counters[3] = 999;
    assert_int_equal(reading_of(CYCLES), 1234);
}

/* The kernel starts a counter below zero. */
static void a_counter_is_signed_at_its_own_width(void **state)
{
    (void)state;
    add_cycles(1, 1000);
    machine.counters[0] = -(uint64_t)300;
    assert_int_equal(reading_of(CYCLES), 700);
    begin_interval();
    machine.counters[0] += 500;
    end_interval(INTERVAL);
    assert_int_equal(machine.gains[CYCLES], 500);
}

static void rdpmc_is_not_run_without_a_counter_or_the_right(void **state)
{
    (void)state;
    struct perf_event_mmap_page *page = add_cycles(0, 1000);

    assert_int_equal(reading_of(CYCLES), 1000);
    page->index = 1;
    page->cap_user_rdpmc = 0;
    assert_int_equal(reading_of(CYCLES), 1000);
    assert_int_equal(machine.reads, 0);
}

static void move_to_another_counter(void)
{
    struct perf_event_mmap_page *page = &machine.mappings[0].page;

    page->lock += 2;
    page->index = 2;
    page->offset = 5000;
    machine.counters[0] = 777777; /* another event's by now */
    machine.counters[1] = 5;
}

static void a_reading_is_made_again_if_the_lock_has_changed(void **state)
{
    (void)state;
    add_cycles(1, 1000);
    machine.interruption = move_to_another_counter;
    assert_int_equal(reading_of(CYCLES), 5005);
    assert_int_equal(machine.reads, 2);
}

static void a_group_that_kept_its_counters_ran_all_the_time(void **state)
{
    (void)state;
    struct perf_event_mmap_page *page = add_cycles(1, 0);

    page->time_enabled = 9000; /* it went without before the interval */
    page->time_running = 4000;
    begin_interval();
    end_interval(INTERVAL);
    assert_int_equal(machine.gains[ENABLED], GROUP_INTERVAL);
    assert_int_equal(machine.gains[RUNNING], GROUP_INTERVAL);
}

static void a_group_that_lost_its_counters_ran_until_then(void **state)
{
    (void)state;
    struct perf_event_mmap_page *page = add_cycles(1, 0);

    begin_interval();
    page->index = 0;
    page->offset = 60;
    page->time_enabled = page->time_running = 300;
    end_interval(INTERVAL);
    assert_int_equal(machine.gains[CYCLES], 60);
    assert_int_equal(machine.gains[ENABLED], GROUP_INTERVAL);
    assert_int_equal(machine.gains[RUNNING], 300);
}

static void a_group_that_got_its_counters_back_missed_the_gap(void **state)
{
    (void)state;
    struct perf_event_mmap_page *page = add_cycles(1, 0);

    begin_interval();
    page->time_running = 300;
    page->time_enabled = 300 + 400;
    end_interval(INTERVAL);
    assert_int_equal(machine.gains[RUNNING], GROUP_INTERVAL - 400);
}

static void a_group_that_had_no_turn_did_not_run(void **state)
{
    (void)state;
    add_cycles(0, 50);
    begin_interval();
    end_interval(INTERVAL);
    assert_int_equal(machine.gains[ENABLED], GROUP_INTERVAL);
    assert_int_equal(machine.gains[RUNNING], 0);
}

static void two_kinds_of_core_add_up_to_one_whole_interval(void **state)
{
    (void)state;
    struct perf_event_mmap_page *big = add_cycles(1, 0), *small = add_cycles(0, 0);

    begin_interval();
    big->index = 0;
    big->offset = 70;
    big->time_enabled = big->time_running = small->time_enabled = 300;
    small->index = 2;
    machine.counters[1] = 20;
    end_interval(INTERVAL);
    assert_int_equal(machine.gains[CYCLES], 70 + 20);
    assert_int_equal(machine.gains[ENABLED], GROUP_INTERVAL);
    assert_int_equal(machine.gains[RUNNING], GROUP_INTERVAL);
}

/* ---- Rings ---- */

static void fault_once(void)
{
    machine.mappings[0].page.data_head += sizeof(struct perf_event_header);
}

static void a_rings_head_counts_events_past_its_size(void **state)
{
    (void)state;
    add_source(READER_RING, FAULTS);
    fault_once();
    begin_interval();
    assert_int_equal(reader_signature(&machine.reader), machine.reader.marked_signature);
    for (int i = 0; i < 3 * READER_PAGE; i++)
        fault_once();
    assert_int_not_equal(reader_signature(&machine.reader), machine.reader.marked_signature);
    end_interval(INTERVAL);
    assert_int_equal(machine.gains[FAULTS], 3 * READER_PAGE);
}

static void a_mark_is_made_again_if_a_ring_has_moved(void **state)
{
    (void)state;
    add_source(READER_RING, FAULTS);
    add_cycles(1, 0);
    machine.interruption = fault_once;
    begin_interval();
    assert_int_equal(reader_signature(&machine.reader), machine.reader.marked_signature);
    end_interval(INTERVAL);
    assert_int_equal(machine.gains[FAULTS], 0);
}

static void record_switch(uint64_t time_ns)
{
    struct mapping *mapping = &machine.mappings[0];
    size_t count = mapping->page.data_head / sizeof(struct switch_record);

    mapping->records[count % COUNT_OF(mapping->records)].time_ns = time_ns;
    mapping->page.data_head += sizeof(struct switch_record);
}

static void the_clock_leaves_out_sleep_however_the_records_wrap(void **state)
{
    enum { RUN = 70, SLEEP = 500 };
    struct perf_event_mmap_page *page = add_source(READER_SWITCHES, 0);
    uint64_t now = 123456;

    (void)state;
    record_switch(now);
    for (uint64_t sleeps = 0; sleeps < 300; sleeps++) {
        begin_interval();
        for (uint64_t i = 0; i < sleeps; i++) {
            record_switch(now += RUN);
            record_switch(now += SLEEP);
            page->offset += RUN;
        }
        end_interval(sleeps * (RUN + SLEEP));
        assert_int_equal(machine.gains[TIME], sleeps * (RUN + SLEEP));
        assert_int_equal(machine.gains[CLOCK], sleeps * RUN);
        assert_int_equal(machine.gains[SWITCHES], sleeps);
    }
}

/* ---- The tracer's adjustments ---- */

static void adjustments_take_a_stop_out_but_not_below_zero(void **state)
{
    (void)state;
    add_source(READER_RING, FAULTS);
    begin_interval();
    fault_once();
    machine.reader.adjustments[FAULTS] -= 2;
    machine.reader.adjustments[TIME] -= 400;
    end_interval(INTERVAL);
    assert_int_equal(machine.gains[FAULTS], 0);
    assert_int_equal(machine.gains[TIME], INTERVAL - 400);
    assert_int_equal(machine.gains[CLOCK], INTERVAL - 400); /* no clock outruns the wall's */
}

#define TEST(name) cmocka_unit_test_setup(name, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_reading_is_the_offset_plus_the_indexed_counter),
        TEST(a_counter_is_signed_at_its_own_width),
        TEST(rdpmc_is_not_run_without_a_counter_or_the_right),
        TEST(a_reading_is_made_again_if_the_lock_has_changed),
        TEST(a_group_that_kept_its_counters_ran_all_the_time),
        TEST(a_group_that_lost_its_counters_ran_until_then),
        TEST(a_group_that_got_its_counters_back_missed_the_gap),
        TEST(a_group_that_had_no_turn_did_not_run),
        TEST(two_kinds_of_core_add_up_to_one_whole_interval),
        TEST(a_rings_head_counts_events_past_its_size),
        TEST(a_mark_is_made_again_if_a_ring_has_moved),
        TEST(the_clock_leaves_out_sleep_however_the_records_wrap),
        TEST(adjustments_take_a_stop_out_but_not_below_zero),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
