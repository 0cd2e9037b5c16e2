/* Every case a hundred times under each engine. A round is one run of each, in a process of its
 * own; rounds run side by side, and so keep the processors busy for each other. */
#include "soak.h"
#include "support/cases.h"

#include <fnmatch.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 100 };

typedef ARRAY(struct CMUnitTest) test_list;

static size_t this_round;

static void prepare(void **state)
{
    case_prepare(*state);
}

/* Even rounds measure all the regions together, and odd ones take them in turn. */
static void check_case(void **state)
{
    const struct test_case *test = *state;

    if (this_round % 2 == 0)
        case_check_all_regions(test);
    else
        case_check_one_region(test, this_round / 2 % case_region_count(test));
}

static const char *log_of(size_t round)
{
    return keep(text_format("%s/.round-%zu", scratch_folder(), round));
}

/* cmocka's failures and totals go to standard error, and its progress to standard output. */
static pid_t start_round(const test_list *tests)
{
    pid_t child = fflush(NULL) == 0 ? fork() : -1;

    if (child != 0)
        return child;
    if (!freopen(log_of(this_round), "w", stderr) || !freopen("/dev/null", "w", stdout))
        exit(EXIT_FAILURE);
    scratch_branch();
    exit(run_under_each_engine(tests->items, tests->count));
}

static bool finish_a_round(const pid_t *children)
{
    int status = 0;
    pid_t child = wait(&status);
    size_t round = 0;

    while (round < this_round && children[round] != child)
        round++;
    const char *log = keep(file_read_text("%s", log_of(round)));
    print_message("round %zu: ", round + 1);
    fputs(log ? log : "it left no log\n", stdout);
    return child > 0 && status == 0;
}

static size_t count_failed_rounds(const test_list *tests, size_t rounds)
{
    size_t jobs = soak_setting("SOAK_JOBS", 2 * sysconf(_SC_NPROCESSORS_ONLN));
    pid_t *children = keep(must_alloc(rounds, sizeof(*children)));
    size_t failed = 0;

    for (size_t finished = 0; finished < rounds; finished++) {
        for (; this_round < rounds && this_round < finished + jobs; this_round++)
            children[this_round] = start_round(tests);
        failed += !finish_a_round(children);
    }
    return failed;
}

int main(void)
{
    const char *only = getenv("ONLY");
    size_t rounds = soak_rounds(ROUNDS);
    struct test_cases all;
    test_list chosen = {0}, ready = {0};

    if (!cases_load(&all, prepare))
        return EXIT_FAILURE;
    for (size_t i = 0; i < all.count; i++)
        if (!only || fnmatch(only, all.tests[i].name, 0) == 0)
            array_push(&chosen, all.tests[i]);
    size_t failed = _cmocka_run_group_tests("building", chosen.items, chosen.count, NULL, NULL);

    array_each (test, &chosen) {
        test->test_func = check_case;
        if (((struct test_case *)test->initial_state)->alone.out)
            array_push(&ready, *test);
    }
    if (failed == 0 && ready.count > 0) {
        failed = count_failed_rounds(&ready, rounds);
        print_message("%zu rounds of %zu cases, of which %zu failed\n", rounds, ready.count,
                      failed);
    }
    array_free(&chosen);
    array_free(&ready);
    cases_free(&all);
    return failed != 0;
}
