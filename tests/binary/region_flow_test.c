/* Control flow, and the probes of out-of-line functions, on hand-written code. */
#include "support/support.h"

#include "binary/region.h"

static struct image *image;

static int open_shapes(void **state)
{
    struct error err;

    (void)state;
    shell_ok("cc -fPIE -pie \"$TESTS\"/programs/region/shapes.S -o shapes");
    image = image_open(scratch_path("shapes"), &err);
    return image ? 0 : -1;
}

static int close_shapes(void **state)
{
    (void)state;
    image_close(image);
    return 0;
}

static uint64_t address_of(const char *name)
{
    struct address_range range = {0};

    if (!image_symbol(image, name, &range))
        fail_msg("no symbol %s", name);
    return range.start;
}

struct expected {
    const char *place;
    enum probe_op op;
    bool watch_return;
    enum probe_moment moment;
};

static void check_probes(const char *function, const struct expected *probes, size_t count)
{
    struct region_plan plan = {0};
    struct error err;

    assert_true(region_plan_function(image, address_of(function), 0, &plan, &err));
    assert_int_equal(plan.probes.count, count);
    for (const struct expected *wanted = probes; wanted < probes + count; wanted++) {
        bool found = false;
        array_each (probe, &plan.probes)
            found |= probe->address == address_of(wanted->place) &&
                     probe->action.op == wanted->op &&
                     probe->watch_return == wanted->watch_return &&
                     probe->moment == wanted->moment && arch_frame_is_popped(probe->frame);
        if (!found)
            fail_msg("%s lacks the expected probe at %s", function, wanted->place);
    }
    region_plan_free(&plan);
}

#define PLAIN(where, what)                                                                         \
    {                                                                                              \
        .place = (where), .op = (what)                                                             \
    }
#define WATCH(where, what)                                                                         \
    {                                                                                              \
        .place = (where), .op = (what), .watch_return = true                                       \
    }
#define assert_probes(function, ...)                                                               \
    check_probes(function, (struct expected[]){__VA_ARGS__},                                       \
                 sizeof((struct expected[]){__VA_ARGS__}) / sizeof(struct expected))

static struct flow *flow_of(const char *function)
{
    struct flow *flow = flow_of_body(image, image_body_at(image, address_of(function)));

    flow_study(flow);
    return flow;
}

static uint32_t step_of(const struct flow *flow, const char *place)
{
    uint32_t step = flow_step_at(flow, address_of(place));

    assert_int_not_equal(step, FLOW_NO_STEP);
    return step;
}

static void every_return_has_a_probe(void **state)
{
    (void)state;
    assert_probes("two_returns", PLAIN("two_returns", PROBE_ENTER),
                  PLAIN("two_returns_first", PROBE_RETURN),
                  PLAIN("two_returns_second", PROBE_RETURN));
    assert_probes("uses_thunk", PLAIN("uses_thunk", PROBE_ENTER),
                  PLAIN("uses_thunk_return", PROBE_RETURN));
}

static void leaving_without_a_return_watches_the_return_address(void **state)
{
    (void)state;
    assert_probes("tails", PLAIN("tails", PROBE_ENTER), WATCH("tails_indirect", PROBE_TAIL),
                  {"tails_branch", PROBE_TAIL, true, PROBE_TAKEN});
    assert_probes("falls_off", WATCH("falls_off", PROBE_ENTER));
}

static void a_jump_to_the_entry_is_no_call(void **state)
{
    struct region_plan plan = {0};
    struct error err;
    size_t loop_entries = 0;

    (void)state;
    assert_true(region_plan_function(image, address_of("spins"), 0, &plan, &err));
    array_each (probe, &plan.probes) {
        assert_int_not_equal(probe->action.op, PROBE_ENTER);
        loop_entries += probe->action.op == PROBE_ENTER_LOOP;
    }
    assert_int_equal(loop_entries, 1);
    region_plan_free(&plan);
}

static void data_and_half_instructions_get_no_probe(void **state)
{
    (void)state;
    assert_probes("jumps_into_instruction", WATCH("jumps_into_instruction", PROBE_ENTER));
    assert_probes("skips_lock_prefix", PLAIN("skips_lock_prefix", PROBE_ENTER),
                  PLAIN("skips_lock_prefix_return", PROBE_RETURN));
    assert_probes("has_data_after_abort", WATCH("has_data_after_abort", PROBE_ENTER));
    assert_probes("holds_data", WATCH("holds_data", PROBE_ENTER),
                  PLAIN("holds_data_return", PROBE_RETURN));
    assert_probes("points_at_data", WATCH("points_at_data", PROBE_ENTER),
                  WATCH("points_at_data_jump", PROBE_NOTHING));
}

static void a_table_jump_stays_in_its_function(void **state)
{
    (void)state;
    assert_probes("switches", PLAIN("switches", PROBE_ENTER),
                  PLAIN("switches_return", PROBE_RETURN));
    assert_probes("threads", PLAIN("threads", PROBE_ENTER), PLAIN("threads_return", PROBE_RETURN));
}

static void a_table_ends_at_its_bounds_check(void **state)
{
    struct flow *flow = flow_of("switches");
    uint32_t jump = step_of(flow, "switches_jump");

    (void)state;
    assert_true(flow->has_every_target);
    assert_int_equal(flow->steps.items[jump + 1].reach, FLOW_REACHED);
    assert_int_equal(flow->first_out[jump + 1] - flow->first_out[jump], 2);
    assert_true(flow->steps.items[jump + 1].is_target);
    assert_false(flow->steps.items[step_of(flow, "switches_beyond")].is_target);
    flow_free(flow);

    flow = flow_of("points_at_data");
    assert_int_equal(flow->steps.items[step_of(flow, "points_at_data_jump") + 1].reach,
                     FLOW_GUESSED);
    flow_free(flow);
}

static void an_unnamed_cold_piece_is_part_of_the_body(void **state)
{
    (void)state;
    assert_probes("has_cold_piece", PLAIN("has_cold_piece", PROBE_ENTER),
                  PLAIN("has_cold_piece_return", PROBE_RETURN),
                  PLAIN("has_cold_piece_cold_return", PROBE_RETURN));
}

static void loops_nest_and_their_heads_dominate_them(void **state)
{
    struct flow *flow = flow_of("nests");
    uint32_t outer = step_of(flow, "nests_outer"), inner = step_of(flow, "nests_inner");
    uint32_t between = step_of(flow, "nests_between");

    (void)state;
    assert_int_equal(flow->steps.items[inner].depth, 2);
    assert_int_equal(flow->steps.items[between].depth, 1);
    assert_int_equal(flow->steps.items[step_of(flow, "nests_return")].depth, 0);
    assert_int_equal(flow->steps.items[inner + 1].block, inner);
    assert_true(flow_in_loop(flow, outer, inner));
    assert_false(flow_in_loop(flow, inner, between));
    assert_true(flow_dominates(flow, inner, between));
    assert_false(flow_dominates(flow, between, inner));
    flow_free(flow);
}

static void assert_frame(struct flow *flow, const char *place, enum arch_register base,
                         int32_t offset)
{
    struct value_location frame;

    assert_true(flow_frame(flow, step_of(flow, place), &frame));
    assert_int_equal(frame.base, base);
    assert_int_equal(frame.offset, offset);
}

static void the_stack_is_followed_where_there_is_no_unwind_entry(void **state)
{
    struct flow *flow = flow_of("has_no_unwind_entry");

    (void)state;
    assert_frame(flow, "has_no_unwind_entry_fixed", X86_RSP, 8 + 8 + 32);
    assert_frame(flow, "has_no_unwind_entry_varying", X86_RBP, 8 + 8);
    assert_frame(flow, "has_no_unwind_entry_return", X86_RSP, 8);
    flow_free(flow);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_return_has_a_probe),
        cmocka_unit_test(leaving_without_a_return_watches_the_return_address),
        cmocka_unit_test(a_jump_to_the_entry_is_no_call),
        cmocka_unit_test(data_and_half_instructions_get_no_probe),
        cmocka_unit_test(a_table_jump_stays_in_its_function),
        cmocka_unit_test(a_table_ends_at_its_bounds_check),
        cmocka_unit_test(an_unnamed_cold_piece_is_part_of_the_body),
        cmocka_unit_test(loops_nest_and_their_heads_dominate_them),
        cmocka_unit_test(the_stack_is_followed_where_there_is_no_unwind_entry),
    };

    return cmocka_run_group_tests(tests, open_shapes, close_shapes);
}
