/* `fnstat report` and its exports, on profiles whose every number is known. */
#include "support/made_profile.h"
#include "support/support.h"

static void folded_stacks_are_merged_by_name_and_sorted(void **state)
{
    struct made_profile made;

    (void)state;
    made_begin(&made, 100 * MS);
    uint32_t one = made_thread(&made, "one", 0, 100 * MS);
    uint32_t two = made_thread(&made, "two", 0, 100 * MS);
    made_samples(&made, one, "main@1;a@10;+b", 3, 0);
    made_samples(&made, two, "main@2;a@11;b", 4, 0);
    made_samples(&made, one, "main@1;a1", 5, 10 * MS);
    made_samples(&made, one, "main@2;a", 2, 20 * MS);
    made_samples(&made, one, "[truncated];a;[kernel]", 1, 30 * MS);
    made_state(&made, two, STATE_ASLEEP, 50 * MS, 100 * MS, "main;sleep");
    made_save(&made, "merged");

    assert_string_equal(shell_ok("fnstat report merged --folded").out, "[truncated];a;[kernel] 1\n"
                                                                       "main;a 2\n"
                                                                       "main;a1 5\n"
                                                                       "main;a;b 7\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folded_stacks_are_merged_by_name_and_sorted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
