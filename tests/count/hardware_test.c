/* The processor's own counters, against a loop of known length. */
#include "support/measure.h"

enum { TURNS = 200 * 1000 * 1000, INSTRUCTIONS = 3 * TURNS };

static const char *count_loop(const char *options, int calls)
{
    need_hardware_counters();
    build_program("known_counts");
    return shell_ok("fnstat --engine $ENGINE -s --csv %s -r loop ./known_counts loop %d %d",
                    options, TURNS / calls, calls)
        .out;
}

/* Interrupts add a few instructions and branches, so even an unscaled count is not exact. */
static void assert_near(const char *csv, const char *event, uint64_t expected, uint64_t per_mille)
{
    uint64_t slack = expected * per_mille / 1000;

    assert_in_range(csv_number(csv, "loop", event), expected - slack, expected + slack);
}

static void a_group_counts_the_loops_instructions_and_branches(void **state)
{
    (void)state;
    const char *csv = count_loop("-e '' -g instructions,branches", 1);
    assert_near(csv, "instructions", INSTRUCTIONS, 1);
    assert_near(csv, "branches", TURNS, 1);
}

/* Under the jump engine, so many calls make the thread read its own counters, with rdpmc. */
static void many_calls_add_up_to_the_same(void **state)
{
    (void)state;
    const char *csv = count_loop("-e '' -g instructions,branches", 1000);
    assert_near(csv, "instructions", INSTRUCTIONS, 1);
    assert_near(csv, "branches", TURNS, 1);
}

static void the_defaults_are_hardware_events(void **state)
{
    (void)state;
    const char *csv = count_loop("", 1);
    assert_near(csv, "instructions", INSTRUCTIONS, 100); /* they may be multiplexed */
    assert_near(csv, "branch-instructions", TURNS, 100);
    assert_in_range(csv_number(csv, "loop", "branch-misses"), 0, TURNS / 1000);
}

/* Intel and AMD agree on this code for retired instructions. */
static void raw_codes_and_terms_count_the_same_event(void **state)
{
    (void)state;
    const char *csv = count_loop("-e r00c0,cpu/event=0xc0/u", 1);
    assert_near(csv, "r00c0", INSTRUCTIONS, 1);
    assert_near(csv, "cpu/event=0xc0/u", INSTRUCTIONS, 1);
}

static void more_groups_than_counters_are_scaled(void **state)
{
    enum { GROUPS = 12 };
    const char *options = "-e ''";

    (void)state;
    for (int i = 0; i < GROUPS; i++)
        options = keep(text_format("%s -g branches", options));
    const char *csv = count_loop(options, 1);
    assert_near(csv, "branches", TURNS, 200);
    assert_near(csv, "branches#12", TURNS, 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_counts_the_loops_instructions_and_branches),
        cmocka_unit_test(many_calls_add_up_to_the_same),
        cmocka_unit_test(the_defaults_are_hardware_events),
        cmocka_unit_test(raw_codes_and_terms_count_the_same_event),
        cmocka_unit_test(more_groups_than_counters_are_scaled),
    };

    return run_under_engines("trap jump", tests, COUNT_OF(tests));
}
