/* Observations: each is made when it is true, and not when it only looks so. */
#include "output/wording.h"
#include "support/made_profile.h"
#include "support/support.h"

#define SECOND (1000 * MS)
#define BILLION ((uint64_t)1000000000)

/* One a line. Frees the profile. */
static const char *observed(struct made_profile *made)
{
    text_list sentences = {0};
    const char *all = "";

    profile_observe(made_finish(made), &sentences);
    array_each (sentence, &sentences)
        all = keep(text_format("%s%s\n", all, (char *)keep(*sentence)));
    array_free(&sentences);
    profile_free(&made->profile);
    return all;
}

static void add_thread_in(struct made_profile *made, enum thread_state state, uint64_t from_ms,
                          uint64_t to_ms)
{
    made_state(made, made_thread(made, "t", 0, SECOND), state, from_ms * MS, to_ms * MS, NULL);
}

static const char *observed_alone(enum thread_state state, uint64_t ms)
{
    struct made_profile made;

    made_begin(&made, SECOND);
    add_thread_in(&made, state, 0, ms);
    return observed(&made);
}

static void each_kind_of_wait_has_its_sentence_and_threshold(void **state)
{
    (void)state;
    assert_string_equal(
        observed_alone(STATE_BLOCKED, 800),
        "Mostly waiting for I/O: for 80% of the run a thread was blocked and none was running.\n");
    assert_contains(observed_alone(STATE_BLOCKED, 200), "Often waiting for I/O: for 20%");
    assert_string_equal(observed_alone(STATE_BLOCKED, 190), "");
    assert_contains(observed_alone(STATE_ASLEEP, 510), "Mostly asleep: for 51%");
    assert_string_equal(observed_alone(STATE_ASLEEP, 500), "");
    assert_string_equal(
        observed_alone(STATE_WAITING, 900),
        "Mostly waiting: for 90% of the run every thread was asleep or blocked on I/O.\n");
    assert_contains(observed_alone(STATE_RUNNABLE, 250),
                    "Short of CPUs: threads waited for one for 25%");
    assert_string_equal(observed_alone(STATE_RUNNABLE, 240), "");
    assert_string_equal(observed_alone(STATE_UNKNOWN, 1000), "");
}

static void an_idle_pool_beside_a_busy_thread_is_not_idleness(void **state)
{
    struct made_profile made;

    (void)state;
    made_begin(&made, SECOND);
    made_thread(&made, "busy", 0, SECOND);
    for (int i = 0; i < 50; i++)
        add_thread_in(&made, i ? STATE_ASLEEP : STATE_BLOCKED, 0, 1000);
    assert_string_equal(observed(&made), "");
}

static void a_sleeping_parent_does_not_hide_its_childs_io(void **state)
{
    struct made_profile made;

    (void)state;
    made_begin(&made, SECOND);
    add_thread_in(&made, STATE_ASLEEP, 0, 1000);
    add_thread_in(&made, STATE_BLOCKED, 300, 1000);
    const char *text = observed(&made);
    assert_contains(text, "Mostly waiting for I/O: for 70%");
    assert_lacks(text, "asleep");
}

static void a_burst_on_many_cores_does_not_hide_a_long_sleep(void **state)
{
    struct made_profile made;

    (void)state;
    made_begin(&made, SECOND);
    for (int i = 0; i < 16; i++)
        add_thread_in(&made, STATE_ASLEEP, 100, 1000);
    assert_contains(observed(&made), "Mostly asleep: for 90%");
}

static void threads_that_take_turns_are_busy(void **state)
{
    struct made_profile made;

    (void)state;
    made_begin(&made, SECOND);
    for (uint32_t thread = 0; thread < 4; thread++) {
        made_thread(&made, "turn", 0, SECOND);
        for (uint64_t ms = 0; ms < 1000; ms++)
            if (ms % 4 != thread)
                made_state(&made, thread, STATE_ASLEEP, ms * MS, (ms + 1) * MS, NULL);
    }
    assert_string_equal(observed(&made), "");
}

static const char *observed_in(const char *stack, size_t samples, size_t elsewhere)
{
    struct made_profile made;

    made_begin(&made, SECOND);
    made_samples(&made, made_thread(&made, "t", 0, SECOND), stack, samples, 0);
    made_samples(&made, 0, "main;one", elsewhere / 2, 0);
    made_samples(&made, 0, "main;two", elsewhere - elsewhere / 2, 0);
    return observed(&made);
}

static void shares_of_samples_need_enough_samples(void **state)
{
    (void)state;
    assert_string_equal(observed_in("main;f", 75, 25),
                        "One function dominates: 75% of the samples are in f itself.\n");
    assert_string_equal(observed_in("main;f", 50, 50), "");
    assert_string_equal(observed_in("main;f", 49, 0), "");
    assert_string_equal(observed_in("main;[unknown]", 90, 10), "");
    assert_string_equal(
        observed_in("main;read;[kernel]", 60, 40),
        "Much time in the kernel: 60% of the samples, most of them entered from read.\n");
    assert_string_equal(observed_in("[kernel]", 30, 70),
                        "Much time in the kernel: 30% of the samples.\n");
    assert_string_equal(observed_in("[kernel]", 29, 71), "");
    assert_contains(observed_in("[truncated];f", 10, 90), "10% of the stacks are cut short");
}

/* UINT64_MAX leaves a count missing. */
static const char *observed_of(enum metric_input one, uint64_t first, enum metric_input other,
                               uint64_t second)
{
    struct made_profile made;

    made_begin(&made, SECOND);
    made_missing(&made, PART_KERNEL, "not allowed");
    metric_counts_set(&made.profile.counts, INPUT_INSTRUCTIONS, BILLION);
    metric_counts_set(&made.profile.counts, one, first);
    if (second != UINT64_MAX)
        metric_counts_set(&made.profile.counts, other, second);
    return observed(&made);
}

static void each_rate_has_its_threshold_and_needs_both_counts(void **state)
{
    static const struct {
        enum metric_input count, divisor;
        uint64_t from, of;
        const char *sentence;
    } cases[] = {
        {INPUT_SYSTEM_TIME, INPUT_USER_TIME, 300 * MS, 700 * MS, "leave out: 30% of the CPU time."},
        {INPUT_PAGE_FAULTS, INPUT_CPU_TIME, 100000, 2 * SECOND,
         "Heavy page faulting: 50.0k faults"},
        {INPUT_MAJOR_FAULTS, INPUT_ELAPSED, 200, 2 * SECOND, "Paging from disk: 100 major"},
        {INPUT_CONTEXT_SWITCHES, INPUT_CPU_TIME, 20000, SECOND, "context switches: 20.0k for"},
        {INPUT_BRANCH_MISSES, INPUT_BRANCHES, 5000000, 100000000, "branches: 5% of all"},
        {INPUT_DTLB_MISSES, INPUT_LOADS, 2000000, 100000000, "TLB misses: 2 for every 100"},
        {INPUT_FRONTEND_STALLS, INPUT_SLOTS, 3 * BILLION, 10 * BILLION, "to issue 30% of"},
        {INPUT_BACKEND_STALLS, INPUT_SLOTS, 6 * BILLION, 10 * BILLION, "execution unit 60% of"},
        {INPUT_LLC_MISSES, INPUT_CYCLES, 5000000, 4 * BILLION, "IPC is 0.25, with 5 last-level"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        enum metric_input count = cases[i].count, divisor = cases[i].divisor;

        assert_contains(observed_of(count, cases[i].from, divisor, cases[i].of), cases[i].sentence);
        assert_string_equal(observed_of(count, cases[i].from - 1, divisor, cases[i].of), "");
        if (divisor != INPUT_ELAPSED)
            assert_string_equal(observed_of(count, cases[i].from, divisor, UINT64_MAX), "");
    }
    assert_string_equal(observed_of(INPUT_PAGE_FAULTS, 200, INPUT_CPU_TIME, MS), "");
    assert_string_equal(observed_of(INPUT_LLC_MISSES, 9000000, INPUT_CYCLES, BILLION), "");
}

static void with_regions_each_sentence_says_what_it_covers(void **state)
{
    struct made_profile made;

    (void)state;
    made_begin(&made, SECOND);
    array_push(&made.profile.regions, text_copy("f"));
    made_samples(&made, made_thread(&made, "t", 0, SECOND), "f", 100, 0);
    made_faults(&made, 0, "set_up", "[heap]", 90000, 0);
    made_faults(&made, 0, "f", "[heap]", 10000, 0);
    metric_counts_set(&made.profile.counts, INPUT_PAGE_FAULTS, 100000);
    metric_counts_set(&made.profile.counts, INPUT_CPU_TIME, SECOND);

    const char *text = observed(&made);
    assert_contains(text, "in f itself (inside the regions).\n");
    assert_contains(text, "most of them in set_up (in the whole program).\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_wait_has_its_sentence_and_threshold),
        cmocka_unit_test(an_idle_pool_beside_a_busy_thread_is_not_idleness),
        cmocka_unit_test(a_sleeping_parent_does_not_hide_its_childs_io),
        cmocka_unit_test(a_burst_on_many_cores_does_not_hide_a_long_sleep),
        cmocka_unit_test(threads_that_take_turns_are_busy),
        cmocka_unit_test(shares_of_samples_need_enough_samples),
        cmocka_unit_test(each_rate_has_its_threshold_and_needs_both_counts),
        cmocka_unit_test(with_regions_each_sentence_says_what_it_covers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
