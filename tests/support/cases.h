/* The programs in tests/cases, whose right answers are known.
 *
 * A case is a folder with sources and a case.json: the tools that it `needs`, how to `build` and
 * `run` it, its `exit` status, and for each region its `calls`, the `getppid` system calls made
 * inside it, and optionally how many calls were `unwound` or `unfinished`. */
#pragma once

#include "measure.h"

struct test_case {
    const char *name;
    json_t *facts;
    struct outcome alone; /* without fnstat; `out` is NULL until it is prepared */
};

struct test_cases {
    struct test_case *cases;
    struct CMUnitTest *tests; /* one for each case, which is its state */
    size_t count;
};

/* Returns false, having said why, if there are none. */
bool cases_load(struct test_cases *all, CMUnitTestFunction test);
void cases_free(struct test_cases *all);

/* Builds it in the scratch folder and runs it alone, unless that is done already. May skip. */
void case_prepare(struct test_case *test);
size_t case_region_count(const struct test_case *test);
/* Both check the counts, and that the program prints and exits as it does alone. */
void case_check_one_region(const struct test_case *test, size_t index);
void case_check_all_regions(const struct test_case *test);
