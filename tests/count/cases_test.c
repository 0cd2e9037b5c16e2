/* Runs fnstat on the programs in tests/cases: each region alone, then all together. */
#include "support/cases.h"

static void check_case(void **state)
{
    struct test_case *test = *state;

    case_prepare(test);
    for (size_t i = 0; i < case_region_count(test); i++)
        case_check_one_region(test, i);
    if (case_region_count(test) > 1)
        case_check_all_regions(test);
}

int main(void)
{
    struct test_cases all;

    if (!cases_load(&all, check_case))
        return EXIT_FAILURE;
    int status = run_under_each_engine(all.tests, all.count);
    cases_free(&all);
    return status;
}
