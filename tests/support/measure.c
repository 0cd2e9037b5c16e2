#include "measure.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

static const char *const engines[] = {"trap", "jump", "exact"};

static bool counts_getppid;
static ARRAY(json_t *) results;

static int choose_event(void **state)
{
    (void)state;
    counts_getppid = has_tracepoints();
    if (!counts_getppid)
        print_message(
            "weakened: with no right to count tracepoints, most tests check only calls\n");
    return setenv("EVENT", counts_getppid ? GETPPID : "", 1);
}

static int free_results(void **state)
{
    (void)state;
    array_each (result, &results)
        json_decref(*result);
    array_free(&results);
    return 0;
}

static const char *result_path(void)
{
    return scratch_path("result.json");
}

struct engine_test {
    const char *engine;
    void *state;
};

static int begin_test(void **state)
{
    const struct engine_test *test = *state;

    /* A test that failed may have left one. */
    if (unlink(result_path()) != 0 && errno != ENOENT)
        return -1;
    *state = test->state;
    return setenv("ENGINE", test->engine, 1);
}

static bool is_listed(const char *engine, const char *list)
{
    return !list || strstr(list, engine);
}

int run_under_engines(const char *names, const struct CMUnitTest *tests, size_t count)
{
    const char *chosen = getenv("ENGINES");
    struct CMUnitTest *all = keep(must_alloc(COUNT_OF(engines) * count, sizeof(*all)));
    size_t all_count = 0;

    for (size_t e = 0; e < COUNT_OF(engines); e++) {
        for (size_t t = 0; t < count; t++) {
            if (!is_listed(engines[e], names) || !is_listed(engines[e], chosen))
                continue;
            struct engine_test test = {engines[e], tests[t].initial_state};
            all[all_count++] = (struct CMUnitTest){
                .name = keep(text_format("%s (%s)", tests[t].name, engines[e])),
                .test_func = tests[t].test_func,
                .setup_func = begin_test,
                .teardown_func = process_end_all,
                .initial_state = keep(must_copy(&test, 1, sizeof(test))),
            };
        }
    }
    return _cmocka_run_group_tests("end to end", all, all_count, choose_event, free_results) != 0;
}

int run_under_each_engine(const struct CMUnitTest *tests, size_t count)
{
    return run_under_engines(NULL, tests, count);
}

void build_once(const char *product, const char *line)
{
    if (access(scratch_path(product), F_OK) != 0)
        shell_ok("umask 022 && %s", line);
}

void build_program(const char *name)
{
    build_once(name, keep(text_format("gcc -g -O2 -pthread -D_GNU_SOURCE -I \"$TESTS/cases\" "
                                      "\"$TESTS/programs/%s.c\" -o %s",
                                      name, name)));
}

void build_preload(const char *name)
{
    const char *library = keep(text_format("%s.so", name));

    build_once(library, keep(text_format("gcc -O2 -D_GNU_SOURCE -shared -fPIC "
                                         "\"$TESTS/programs/%s.c\" -o %s",
                                         name, library)));
}

const char *starved_at(uint64_t way, bool is_for_good)
{
    build_preload("starve");
    return keep(
        text_format("env LD_PRELOAD=./starve.so STARVE=%ju STARVE_FOR_GOOD=%d", way, is_for_good));
}

struct measured measured_by(struct outcome outcome)
{
    const char *path = result_path();
    json_error_t error;
    json_t *result = json_load_file(path, 0, &error);

    if (!result)
        fail_msg("no result (%s) and status %d, after:\n%s", error.text, outcome.status,
                 outcome.err);
    array_push(&results, result);
    assert_int_equal(unlink(path), 0);
    return (struct measured){outcome.status, outcome.out, outcome.err, result};
}

struct measured measure(int status, const char *format, ...)
{
    char *line = NULL;
    va_list args;

    va_start(args, format);
    assert_true(vasprintf(&line, format, args) >= 0);
    va_end(args);
    keep(line);
    print_message("$ %s\n", line);

    struct measured run = measured_by(shell("%s", line));
    if (run.status != status)
        fail_msg("status %d, not %d, after:\n%s%s", run.status, status, run.out, run.err);
    return run;
}

static json_t *find_region(struct measured run, const char *name)
{
    json_t *regions = json_object_get(run.result, "regions");

    for (size_t i = 0; i < json_array_size(regions); i++) {
        json_t *region = json_array_get(regions, i);
        const char *its_name = json_string_value(json_object_get(region, "name"));
        if (its_name && strcmp(its_name, name) == 0)
            return region;
    }
    fail_msg("the result has no region %s, after:\n%s", name, run.err);
    return NULL;
}

static json_t *find_event(struct measured run, const char *region, const char *name)
{
    json_t *event = json_object_get(json_object_get(find_region(run, region), "events"), name);

    if (!event)
        fail_msg("the result has no %s for %s", name, region);
    return event;
}

static uint64_t number_in(struct measured run, json_t *object, const char *field)
{
    json_t *number = json_object_get(object, field);

    if (!json_is_integer(number))
        fail_msg("%s is no number in %s, after:\n%s", field,
                 (char *)keep(json_dumps(object, JSON_ENCODE_ANY)), run.err);
    return json_integer_value(number);
}

uint64_t region_number(struct measured run, const char *region, const char *field)
{
    return number_in(run, find_region(run, region), field);
}

uint64_t event_number(struct measured run, const char *region, const char *event,
                      const char *statistic)
{
    return number_in(run, find_event(run, region, event), statistic);
}

bool event_is_missing(struct measured run, const char *region, const char *event)
{
    return json_is_null(json_object_get(find_event(run, region, event), "total"));
}

bool event_is_estimated(struct measured run, const char *region, const char *event)
{
    return json_is_true(json_object_get(find_event(run, region, event), "estimated"));
}

const char *tree_totals(struct measured run, const char *event)
{
    json_t *tree = json_object_get(run.result, "tree");
    text_list nodes = {0};
    const char *text = "";

    for (size_t i = 0; i < json_array_size(tree); i++) {
        json_t *node = json_array_get(tree, i), *parent = json_object_get(node, "parent");
        size_t place = json_is_integer(parent) ? (size_t)json_integer_value(parent) : SIZE_MAX;
        const char *above = place < nodes.count ? nodes.items[place] : "";
        array_push(&nodes, text_format("%s%s%s", above, *above ? ">" : "",
                                       json_string_value(json_object_get(node, "region"))));
        text = keep(text_format(
            "%s[%s %" PRIu64 "]", text, nodes.items[i],
            number_in(run, json_object_get(json_object_get(node, "events"), event), "total")));
    }
    text_list_free(&nodes);
    return text;
}

void assert_each_call(struct measured run, const char *region, uint64_t calls, uint64_t events)
{
    assert_int_equal(event_number(run, region, GETPPID, "samples"), calls);
    assert_int_equal(event_number(run, region, GETPPID, "min"), events);
    assert_int_equal(event_number(run, region, GETPPID, "max"), events);
    assert_false(event_is_estimated(run, region, GETPPID));
}

void assert_counted(struct measured run, const char *region, uint64_t calls, uint64_t events)
{
    uint64_t found_calls = region_number(run, region, "calls");
    uint64_t found_events = counts_getppid ? event_number(run, region, GETPPID, "total") : events;

    if (found_calls != calls || found_events != events)
        fail_msg("%s has %" PRIu64 " calls and %" PRIu64 " events, not %" PRIu64 " and %" PRIu64
                 "\n%s",
                 region, found_calls, found_events, calls, events, run.err);
}

bool is_under_exact(void)
{
    const char *engine = getenv("ENGINE");

    return engine && strcmp(engine, "exact") == 0;
}

void need_getppid(void)
{
    if (!counts_getppid)
        skip_because("it needs the right to count tracepoints");
}
