#include "cases.h"

#include <dirent.h>
#include <inttypes.h>

#define CASES SOURCE_ROOT "/tests/cases"

static const char *quoted(const char *word)
{
    assert_null(strchr(word, '\''));
    return keep(text_format(" '%s'", word));
}

static const char *joined(const char *first, const char *second)
{
    return keep(text_format("%s%s", first, second));
}

static json_t *fact(json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);

    if (!value)
        fail_msg("case.json is malformed or lacks \"%s\"", name);
    return value;
}

static void build(const struct test_case *test)
{
    json_t *tools = fact(test->facts, "needs");

    for (size_t i = 0; i < json_array_size(tools); i++)
        need_tool(json_string_value(json_array_get(tools, i)));
    build_once(keep(text_format("%s/built", test->name)),
               keep(text_format("name=%s && mkdir -p $name && cd $name && "
                                "cp -L \"$TESTS/cases/event.h\" \"$TESTS/cases/$name\"/* . && "
                                "%s && touch built",
                                test->name, json_string_value(fact(test->facts, "build")))));
}

static const char *command_of(const struct test_case *test)
{
    json_t *words = fact(test->facts, "run");
    const char *command = "";

    for (size_t i = 0; i < json_array_size(words); i++)
        command = joined(command, quoted(json_string_value(json_array_get(words, i))));
    return command;
}

static void check_region(struct measured run, const char *region, json_t *truth)
{
    static const char *const endings[] = {"unwound", "unfinished"};

    assert_counted(run, region, json_integer_value(fact(truth, "calls")),
                   json_integer_value(fact(truth, "getppid")));
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        json_t *expected = json_object_get(truth, endings[i]);
        uint64_t found = region_number(run, region, endings[i]);
        if (expected && found != (uint64_t)json_integer_value(expected))
            fail_msg("%s has %" PRIu64 " calls %s, not %lld", region, found, endings[i],
                     json_integer_value(expected));
    }
}

void case_prepare(struct test_case *test)
{
    if (test->alone.out)
        return;
    build(test);
    struct outcome alone = shell("cd %s &&%s", test->name, command_of(test));
    if (alone.status == CANNOT_RUN_HERE)
        skip_because("this processor or kernel cannot run it");
    assert_int_equal(alone.status, json_integer_value(fact(test->facts, "exit")));
    test->alone = alone;
}

size_t case_region_count(const struct test_case *test)
{
    return json_object_size(fact(test->facts, "regions"));
}

/* Measures the region called `only`, or with NULL all of them. */
static void check_regions(const struct test_case *test, const char *only)
{
    json_t *regions = fact(test->facts, "regions");
    const char *flags = "";
    const char *region = NULL;
    json_t *truth = NULL;

    json_object_foreach (regions, region, truth)
        if (!only || strcmp(region, only) == 0)
            flags = joined(flags, joined(" -r", quoted(region)));

    struct measured run = measure(test->alone.status,
                                  "cd %s && fnstat --engine $ENGINE --json -o ../result.json "
                                  "-e \"$EVENT\"%s --%s",
                                  test->name, flags, command_of(test));
    assert_string_equal(run.out, test->alone.out);
    json_object_foreach (regions, region, truth)
        if (!only || strcmp(region, only) == 0)
            check_region(run, region, truth);
}

void case_check_one_region(const struct test_case *test, size_t index)
{
    json_t *regions = fact(test->facts, "regions");
    void *place = json_object_iter(regions);

    while (index--)
        place = json_object_iter_next(regions, place);
    assert_non_null(place);
    check_regions(test, json_object_iter_key(place));
}

void case_check_all_regions(const struct test_case *test)
{
    check_regions(test, NULL);
}

static int is_case(const struct dirent *entry)
{
    return !strchr(entry->d_name, '.');
}

bool cases_load(struct test_cases *all, CMUnitTestFunction test)
{
    struct dirent **folders = NULL;
    int count = scandir(CASES, &folders, is_case, alphasort);

    if (count <= 0) {
        fputs("There are no cases in " CASES "\n", stderr);
        return false;
    }
    keep(folders);
    all->cases = keep(must_alloc(count, sizeof(*all->cases)));
    all->tests = keep(must_alloc(count, sizeof(*all->tests)));
    all->count = count;
    for (int i = 0; i < count; i++) {
        const struct dirent *folder = keep(folders[i]);
        const char *path = keep(text_format("%s/%s/case.json", CASES, folder->d_name));
        all->cases[i].name = folder->d_name;
        all->cases[i].facts = json_load_file(path, 0, NULL);
        all->tests[i] = (struct CMUnitTest){
            .name = folder->d_name, .test_func = test, .initial_state = &all->cases[i]};
    }
    return true;
}

void cases_free(struct test_cases *all)
{
    for (size_t i = 0; i < all->count; i++)
        json_decref(all->cases[i].facts);
}
