/* Our mappings leave the program the locked memory and the address space that it has alone. */
#include "support/measure.h"
#include "support/ordinary_user.h"

#include <signal.h>
#include <sys/resource.h>

#define BUILD "gcc -O2 -g -I$TESTS/cases $TESTS/programs/room.c "

static void mlockall_works_and_later_mappings_are_not_locked(void **state)
{
    enum { USUAL_LIMIT = 8 << 20 };
    struct rlimit limit;

    (void)state;
    need_tool("prlimit");
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_max < USUAL_LIMIT)
        skip_because("the limit on locked memory is under 8 MiB");
    build_once("room", BUILD "-o room");
    struct measured run = measure(0,
                                  "prlimit --memlock=%d %s --engine $ENGINE --json -o result.json "
                                  "-e '' -r step -r dive ./room lock",
                                  USUAL_LIMIT, fnstat_as_ordinary_user());

    assert_int_equal(region_number(run, "step", "calls"), 100);
    assert_int_equal(region_number(run, "dive", "calls"), 1 + 5001 + 20001);
}

static void a_small_program_fits_in_little_address_space(void **state)
{
    (void)state;
    need_tool("prlimit");
    build_once("room", BUILD "-o room");
    struct measured run = measure(0, MEASURE "-V -r step prlimit --as=%d ./room", 5 << 20);

    assert_int_equal(region_number(run, "step", "calls"), 100);
    assert_lacks(run.err, "is measured by");
}

/* With randomisation off, the heap of such a program starts right above its data. */
static void the_heap_of_a_program_at_a_fixed_address_grows_past_2_gib(void **state)
{
    (void)state;
    need_fixed_addresses();
    build_once("fixed", BUILD "-no-pie -Wl,-Ttext-segment=0x100000 -o fixed");
    skip_if_it_cannot_run("setarch -R ./fixed heap", "the heap cannot grow by 3 GiB here");
    assert_counted(measure(0, "setarch -R " MEASURE_EVENTS "-r step ./fixed heap"), "step", 100,
                   100);
}

static void the_heap_stays_in_place_where_the_probes_fit_below(void **state)
{
    (void)state;
    need_fixed_addresses();
    build_once("usual", BUILD "-no-pie -o usual");
    assert_string_equal(measure(0, "setarch -R " MEASURE "-e '' --all ./usual where").out,
                        shell_ok("setarch -R ./usual where").out);
}

/* The state is the compiler's flags. */
static void static_arrays_may_be_larger_than_a_jump_reaches(void **state)
{
    shell_ok(BUILD "-DLARGE_ARRAYS -mcmodel=medium %s -o arrays", (const char *)*state);
    /* The kernel kills a program whose arrays it cannot map. */
    if (shell("./arrays").status == 128 + SIGSEGV)
        skip_because("there is no room for 2.4 GB of arrays");
    assert_counted(measure(0, MEASURE_EVENTS "-r step ./arrays"), "step", 100, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mlockall_works_and_later_mappings_are_not_locked),
        cmocka_unit_test(a_small_program_fits_in_little_address_space),
        cmocka_unit_test(the_heap_of_a_program_at_a_fixed_address_grows_past_2_gib),
        cmocka_unit_test(the_heap_stays_in_place_where_the_probes_fit_below),
        TEST_WITH(static_arrays_may_be_larger_than_a_jump_reaches, "-pie"),
        TEST_WITH(static_arrays_may_be_larger_than_a_jump_reaches, "-no-pie"),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
