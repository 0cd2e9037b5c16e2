#include "soak.h"

#include <inttypes.h>

uint64_t soak_setting(const char *name, uint64_t unless_set)
{
    const char *text = getenv(name);
    uint64_t number = unless_set;

    if (text && *text && (!parse_whole_number(text, &number) || number == 0)) {
        fprintf(stderr, "%s is \"%s\", not a whole number above 0\n", name, text);
        exit(EXIT_FAILURE);
    }
    return number;
}

size_t soak_rounds(size_t in_full)
{
    return (in_full * soak_setting("SOAK_PERCENT", 100) + 99) / 100;
}

uint64_t soak_seed(void)
{
    return soak_setting("SOAK_SEED", 1);
}

int soak_run_once(const struct CMUnitTest *tests, size_t count)
{
    struct CMUnitTest *tidied = keep(must_copy(tests, count, sizeof(*tests)));

    for (size_t i = 0; i < count; i++)
        tidied[i].teardown_func = process_end_all;
    return _cmocka_run_group_tests("no engine", tidied, count, NULL, NULL) != 0;
}

void assert_events_fit_calls(struct measured run, const char *region, uint64_t each)
{
    const char *event = getenv("EVENT");
    uint64_t calls = region_number(run, region, "calls");

    assert_int_equal(region_number(run, region, "unwound"), 0);
    if (event && *event)
        assert_in_range(event_number(run, region, event, "total"),
                        (calls - region_number(run, region, "unfinished")) * each, calls * each);
}

uint64_t mill_calls(const char *output)
{
    const char *line = strstr(output, "mill made ");
    uint64_t calls = 0;

    if (!line || sscanf(line, "mill made %" SCNu64, &calls) != 1)
        fail_msg("mill did not finish:\n%s", output);
    return calls;
}
