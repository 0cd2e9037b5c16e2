/* The collector on records that are laid out as perf_event_open(2) says, for what no machine at
 * hand can be made to write. */
#include "sample/session.h"
#include "support/random.h"
#include "support/support.h"

#include <asm/perf_regs.h>

enum { PID = 77, CODE = 0x400000, HEAP = 0x900000, PAGE = 4096, MS = 1000000 };

static struct sample_request request;
static struct profile profile;
static struct session session;

static void add_area(struct layout *layout, uint64_t start, uint64_t end, const char *name)
{
    struct mapping mapping = {{start, end}, .is_executable = start == CODE, .name = name};

    layout_add(&session.code, layout, PID, &mapping, NULL);
}

static int open_session(void **state)
{
    struct error err;

    (void)state;
    session_init(&session, &request, &profile);
    session.poller = poller_new(&profile, true);
    session.sleepers = sleepers_new(false);
    session.sources.rings = rings_open(session.sources.layouts, NULL, 0, &err);

    struct task *task = task_add_first(&session, PID, PID, "made-up");
    add_area(&task->process->layout, CODE, CODE + PAGE, "");
    add_area(&task->process->layout, HEAP, HEAP + PAGE, "[heap]");
    return 0;
}

static int close_session(void **state)
{
    (void)state;
    session_close(&session);
    profile_free(&profile);
    return 0;
}

static bool offer(enum channel channel, struct sample_layout layout, uint32_t type, uint16_t misc,
                  const uint64_t *words, size_t count)
{
    struct perf_event_header *header = must_alloc(count + 1, sizeof *words);
    struct record record;

    *header = (struct perf_event_header){type, misc, (uint16_t)((count + 1) * sizeof *words)};
    memcpy(header + 1, words, count * sizeof *words);

    bool ok = record_parse(header, layout, &record);
    record.channel = channel;
    if (ok)
        array_push(&session.pending, record);
    free(header);
    return ok;
}

#define THREAD ((uint64_t)PID << 32 | PID)

static const struct sample_layout of_accesses = {COUNTER_RECORD_ID | PERF_SAMPLE_IP |
                                                     PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_USER |
                                                     PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC,
                                                 1U << PERF_REG_X86_IP};

static bool offer_access(uint64_t time_ns, uint64_t latency, uint64_t source, size_t cut_by)
{
    const uint64_t words[] = {1,        CODE + 8,  THREAD,
                              time_ns,  HEAP + 64, PERF_SAMPLE_REGS_ABI_64,
                              CODE + 9, latency,   source};

    return offer(CHANNEL_ACCESSES, of_accesses, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, words,
                 COUNT_OF(words) - cut_by);
}

static void accesses_are_decoded_and_put_in_order(void **state)
{
    (void)state;
    offer_access(300, 0, PERF_MEM_S(OP, STORE) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, L1), 0);
    offer_access(200, 0, PERF_MEM_S(OP, NA), 0);
    offer_access(100, 412,
                 PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, LOC_RAM) |
                     PERF_MEM_S(TLB, MISS) | PERF_MEM_S(TLB, L2),
                 0);
    collect_records(&session, true);

    assert_int_equal(profile.accesses.count, 2);
    const struct profile_access *load = &profile.accesses.items[0], *store = load + 1;
    assert_int_equal(load->time_ns, 100);
    assert_int_equal(load->access.level, ACCESS_DRAM);
    assert_int_equal(load->access.tlb, ACCESS_TLB_MISS);
    assert_int_equal(load->access.latency, 412);
    assert_string_equal(profile.mappings.items[load->mapping], "[heap]");
    assert_string_equal(profile.functions.items[profile_leaf(&profile, load->stack)].name, "[jit]");
    assert_true(store->access.is_store);
    assert_int_equal(store->access.level, ACCESS_L1);
}

static void a_record_that_is_cut_short_is_dropped(void **state)
{
    (void)state;
    for (size_t cut_by = 1; cut_by <= 9; cut_by++)
        assert_false(offer_access(100, 1, PERF_MEM_S(OP, LOAD), cut_by));
}

static void offer_switch(uint64_t time_ms, uint16_t misc)
{
    offer(CHANNEL_TASKS, (struct sample_layout){0}, PERF_RECORD_SWITCH, misc,
          (const uint64_t[]){THREAD, time_ms * MS, 1}, 3);
}

static void time_whose_records_were_lost_is_unknown(void **state)
{
    (void)state;
    offer_switch(1, 0);
    offer_switch(3, PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    offer_switch(7, 0);
    offer_switch(15, PERF_RECORD_MISC_SWITCH_OUT);
    offer(CHANNEL_TASKS, (struct sample_layout){0}, PERF_RECORD_LOST, 0,
          (const uint64_t[]){1, 6, THREAD, (uint64_t)63 * MS, 1}, 5);
    session.pending.items[4].since_ns = (uint64_t)31 * MS;
    offer_switch(63, PERF_RECORD_MISC_SWITCH_OUT);
    collect_records(&session, true);

    const struct state_times *times = keep(profile_thread_times(&profile));
    assert_int_equal(profile.lost_records, 6);
    assert_int_equal(times->ns[STATE_RUNNABLE], (1 + 4) * MS);
    assert_int_equal(times->ns[STATE_ON_CPU], (2 + 8) * MS);
    assert_int_equal(times->ns[STATE_WAITING], 16 * MS);
    assert_int_equal(times->ns[STATE_UNKNOWN], 32 * MS);
}

static void each_page_is_in_the_last_mapping_that_covered_it(void **state)
{
    enum { PAGES = 40 };
    static const char *const names[] = {"[heap]", "/a", "/b"};
    const char *expected[PAGES] = {0};
    struct layout layout = {0};
    uint64_t seed = 6;

    (void)state;
    for (int round = 0; round < 2000; round++) {
        uint64_t first = random_below(&seed, PAGES - 5), end = first + 1 + random_below(&seed, 5);
        const char *name = names[random_below(&seed, COUNT_OF(names))];

        add_area(&layout, (first + 1) * PAGE, (end + 1) * PAGE, name);
        for (uint64_t page = 0; page < PAGES; page++) {
            expected[page] = page >= first && page < end ? name : expected[page];
            uint32_t mapping = layout_mapping_at(&session.code, &layout, (page + 1) * PAGE);
            assert_string_equal(profile.mappings.items[mapping],
                                expected[page] ? expected[page] : "[other]");
        }
        assert_true(layout.areas.count <= PAGES);
    }
    layout_clear(&session.code, &layout);
}

static void many_brief_spans_become_few_and_keep_their_sum(void **state)
{
    enum { SPANS = 1000000 };
    uint64_t sums[2] = {0};

    (void)state;
    for (uint64_t i = 0; i < SPANS; i++)
        span_table_add(&session.faults, (struct profile_span){i * MS, i * MS + 5, 5, 0, 0, i % 2});
    array_each (span, &profile.faults)
        sums[span->kind] += span->amount;
    assert_in_range(profile.faults.count, SPANS / 20, SPANS / 4);
    assert_int_equal(sums[0], SPANS / 2 * 5);
    assert_int_equal(sums[1], SPANS / 2 * 5);
}

#define IN_SESSION(test) cmocka_unit_test_setup_teardown(test, open_session, close_session)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SESSION(accesses_are_decoded_and_put_in_order),
        IN_SESSION(a_record_that_is_cut_short_is_dropped),
        IN_SESSION(time_whose_records_were_lost_is_unknown),
        IN_SESSION(each_page_is_in_the_last_mapping_that_covered_it),
        IN_SESSION(many_brief_spans_become_few_and_keep_their_sum),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
