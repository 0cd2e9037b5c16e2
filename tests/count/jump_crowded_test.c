/* A file with so many sites that they do not all get their jumps at the start. */
#include "support/jumping.h"

enum { FUNCTIONS = 1024 };

static void a_busy_page_gets_its_jumps_and_every_call_is_counted(void **state)
{
    (void)state;
    build_jump_program("crowded");
    struct measured run = measure(0, MEASURE "-V -e '' -r 'f[0-3]*' ./crowded");

    for (unsigned n = 0; n < FUNCTIONS; n++) {
        const char *name =
            keep(text_format("f%u%u%u%u%u", n >> 8, n >> 6 & 3, n >> 4 & 3, n >> 2 & 3, n & 3));
        if (n % 3)
            assert_int_equal(region_number(run, name, "calls"), n % 3);
    }
    assert_jumped(run, 90);
}

static void one_dropped_page_among_many_is_reported(void **state)
{
    (void)state;
    build_jump_program("crowded");
    struct measured run =
        measure(STATUS_FAILED, MEASURE "-e '' -r 'f[0-3]*' -r far_off ./crowded drop");

    assert_contains(run.err, "calls may be missing");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_busy_page_gets_its_jumps_and_every_call_is_counted),
        cmocka_unit_test(one_dropped_page_among_many_is_reported),
    };

    return run_under_jump(tests, COUNT_OF(tests));
}
