/* Which form a region's text has, and what is refused. */
#include "support/support.h"

#include "binary/region/parsed.h"

static struct region *parse_with(const char *text, const char *delimiter)
{
    struct error err = {0};
    struct region *region =
        region_parse(text, &(struct region_options){.range_delimiter = delimiter}, &err);

    if (!region)
        fail_msg("%s was refused: %s", text, err.text);
    return region;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* `expected` is "OBJECT|NAME", "OBJECT|glob NAME" or "OBJECT|FILE|NUMBER|FILE|NUMBER". */
static void assert_parts(const char *text, const char *delimiter, const char *expected)
{
    struct region *region = parse_with(text, delimiter);
    const char *object = or_empty(region_object(region));
    char *parts =
        region->form == FORM_RANGE
            ? text_format("%s|%s|%lu|%s|%lu", object, or_empty(region->start.file),
                          region->start.number, or_empty(region->end.file), region->end.number)
            : text_format("%s|%s%s", object, region_is_glob(region) ? "glob " : "", region->name);

    assert_string_equal(region_text(region), text);
    region_free(region);
    assert_string_equal(keep(parts), expected);
}

static void assert_refused(const char *text, const char *reason)
{
    struct error err = {0};

    assert_null(region_parse(text, &(struct region_options){0}, &err));
    assert_contains(err.text, reason);
}

static void punctuation_in_a_name_is_part_of_it(void **state)
{
    static const char *const names[] = {
        "ns::Type::method", "operator-",       "Vec::operator*",
        "operator *",       "operator*=",      "operator->*",
        "operator[]",       "operator new[]",  "f(char*)",
        "f(int (&)[3])",    "g<int*>",         "main.(*T).M",
        "f[abi:cxx11]",     "type:.eq.main.T", "<T as a::B>::f",
        "main.F[...]",      "add-1",           "operator<<(std::ostream&, char const*)",
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_parts(names[i], NULL, keep(text_format("|%s", names[i])));
}

static void wildcards_make_a_glob(void **state)
{
    (void)state;
    assert_parts("json_*", NULL, "|glob json_*");
    assert_parts("f?", NULL, "|glob f?");
    assert_parts("f[0-3]", NULL, "|glob f[0-3]");
    assert_parts("main.(*T).*", NULL, "|glob main.(*T).*");
    assert_parts("*::operator*", NULL, "|glob *::operator*");
    assert_parts("libc:str*", NULL, "libc|glob str*");
}

static void one_colon_names_an_object(void **state)
{
    (void)state;
    assert_parts("libc:malloc", NULL, "libc|malloc");
    assert_parts("libstdc++.so.6:std::locale::locale", NULL, "libstdc++.so.6|std::locale::locale");
    assert_parts("libz:0x10-0x20", NULL, "libz||16||32");
    assert_parts("libz:4096-4200", NULL, "libz||4096||4200");
    assert_parts("libz:a.c:1-a.c:2", NULL, "libz|a.c|1|a.c|2");
}

static void a_range_splits_where_both_ends_are_whole(void **state)
{
    (void)state;
    assert_parts("a.c:18-a.c:23", NULL, "|a.c|18|a.c|23");
    assert_parts("a.c:18-23", NULL, "|a.c|18|a.c|23");
    assert_parts("ops.inc:18-ops.inc:23", NULL, "|ops.inc|18|ops.inc|23");
    assert_parts("my hot-loop 2-3.c:8-my hot-loop 2-3.c:10", NULL,
                 "|my hot-loop 2-3.c|8|my hot-loop 2-3.c|10");
    assert_parts("1-2.c:8-1-2.c:10", NULL, "|1-2.c|8|1-2.c|10");
    assert_parts("0x1139-0X11aF", NULL, "||4409||4527");
    assert_parts("010-020", NULL, "||10||20");
    assert_parts("a.c:18-0x20", NULL, "|a.c|18||32");
    assert_parts("a-b.c:1..a-b.c:2", "..", "|a-b.c|1|a-b.c|2");
}

static void nonsense_is_refused_with_its_reason(void **state)
{
    char *longest = keep(must_alloc(REGION_LONGEST_TEXT + 2, 1));

    (void)state;
    assert_refused("", "empty");
    assert_refused("libc:", "no function");
    assert_refused("a.c:18", "only one end");
    assert_refused("0x1139", "only one end");
    assert_refused("a.c:0-a.c:3", "numbered from 1");
    assert_refused("a.c:1-a.c:99999999999", "numbered from 1");
    assert_refused("0x1-0x10000000000000000", "64 bits");
    assert_refused("a.c:3-a.c:3", "is empty");
    assert_refused(memset(longest, 'a', REGION_LONGEST_TEXT + 1), "longer than");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(punctuation_in_a_name_is_part_of_it),
        cmocka_unit_test(wildcards_make_a_glob),
        cmocka_unit_test(one_colon_names_an_object),
        cmocka_unit_test(a_range_splits_where_both_ends_are_whole),
        cmocka_unit_test(nonsense_is_refused_with_its_reason),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
