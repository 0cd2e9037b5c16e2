/* What is read from a source file: the guards and loops around each place. */
#include "binary/image.h"
#include "support/support.h"

#include <sys/stat.h>

static int open_image(void **state)
{
    struct error err;

    *state = image_open("/proc/self/exe", &err);
    return *state ? 0 : -1;
}

static int close_image(void **state)
{
    image_close(*state);
    return 0;
}

/* Each `@` is followed by what holds there: N, L or T for its guard, and R if it may repeat. */
static void assert_places(struct image *image, const char *name, const char *text, bool has_columns)
{
    struct source_position position = {scratch_path(name), 1, 1};

    scratch_write(name, text);
    shell_ok("touch -d @0 %s", name); /* older than the image */
    for (const char *at = text; *at; at++, position.column++) {
        if (*at == '\n')
            position = (struct source_position){position.file, position.line + 1, 0};
        if (*at != '@')
            continue;
        struct source_position asked = {position.file, position.line,
                                        has_columns ? position.column + 1 : 0};
        struct surroundings found = image_surroundings_at(image, asked);
        if ("NLT"[found.guard] != at[1] || found.may_repeat != (at[2] == 'R'))
            fail_msg("%s:%u:%u has guard %d and %s repeat", name, position.line, position.column,
                     found.guard, found.may_repeat ? "may" : "cannot");
    }
}

static void c_has_statements_without_braces(void **state)
{
    assert_places(*state, "a.c",
                  "int f(int x)\n"
                  "{\n"
                  "    @N(); /* if (x) { */ @N(\"{ while (\", '{');\n"
                  "    if (@N(x)) g(@T); else @T();\n"
                  "    while (@NR()) g(@LR);\n"
                  "    do { @NR(); } while (x);\n"
                  "    list_for_each(item, list) { @NR(); }\n"
                  "    x = x ? @T() : 0;\n"
                  "    do { if (x) break; @TR(); } while (x);\n"
                  "    @N();\n"
                  "    if (x) { return 1; }\n"
                  "    @T();\n"
                  "}\n"
                  "void g(void)\n"
                  "{\n"
                  "    @N();\n"
                  "again:\n"
                  "    @NR();\n"
                  "}\n",
                  true);
}

static void methods_are_found_in_types_and_namespaces(void **state)
{
    assert_places(*state, "a.cpp",
                  "namespace shop VISIBLE(default) { struct Cart {\n"
                  "    int size() const { if (empty) return 0; return @T(); }\n"
                  "    void clear() { @N(); }\n"
                  "}; }\n",
                  true);
}

static void rust_has_lifetimes_and_early_returns(void **state)
{
    assert_places(*state, "a.rs",
                  "#[inline(always)]\n"
                  "fn f<'a>(text: &'a str) -> Option<u32> {\n"
                  "    for _ in 0..3 { @LR(); }\n"
                  "    loop { @NR(); }\n"
                  "    let n = @N(text)?;\n"
                  "    @T(n)\n"
                  "}\n",
                  true);
}

static void go_has_no_semicolons_or_columns(void **state)
{
    assert_places(*state, "a.go",
                  "import (\"os\")\n"
                  "\n"
                  "func (m *Meter) add(x int) {\n"
                  "\t@N(`{`)\n"
                  "\tif n := read(); n > 0 {\n"
                  "\t\t@T()\n"
                  "\t}\n"
                  "\tfor i := 0; @NR(i); i++ {\n"
                  "\t\t@LR()\n"
                  "\t}\n"
                  "\t@N()\n"
                  "}\n",
                  false);
}

static void text_that_breaks_off_is_read_to_its_end(void **state)
{
    static const char *const endings[] = {"\"\\", "'", "'\\", "/*", "`", "\\", ")", "?", "}}})]"};

    for (size_t i = 0; i < COUNT_OF(endings); i++)
        assert_places(*state, keep(text_format("%zu.c", i)),
                      keep(text_format("f() { if (x) { @T(); %s", endings[i])), true);
}

/* In each the first word matters, or a line's end does. A `$` stands for one. */
static void an_editors_marks_and_line_ends_change_nothing(void **state)
{
    static const char *const starts[] = {"", "\xef\xbb\xbf"};
    static const char *const line_ends[] = {"\n", "\r\n", " \t\n", " \r\n"};
    static const char *const sources[] = {
        "namespace shop VISIBLE(default) {$ int f() { if (x) return 0; @T(); }$ int g() { @N(); }$",
        "#define OPEN \\$    g() {$int f() { if (x) return 0; @T(); }$int g() { @N(); }$",
        "func f() {$\tfor x {$\t\tif y {$\t\t\tbreak$\t\t}$\t}$\t@N()$}$",
        "var x = g()$$var y = T{$\tz ? @N : 0$}$",
    };

    for (size_t i = 0; i < COUNT_OF(sources) * COUNT_OF(line_ends) * COUNT_OF(starts); i++) {
        const char *line_end = line_ends[i / COUNT_OF(sources) % COUNT_OF(line_ends)];
        const char *text = starts[i / COUNT_OF(sources) / COUNT_OF(line_ends)];
        for (const char *at = sources[i % COUNT_OF(sources)]; *at; at++)
            text = keep(*at == '$' ? text_format("%s%s", text, line_end)
                                   : text_format("%s%c", text, *at));
        assert_places(*state, keep(text_format("saved%zu.c", i)), text, true);
    }
}

static void what_is_newer_or_no_regular_file_is_not_read(void **state)
{
    const char *const paths[] = {scratch_path("fifo"), scratch_path("absent"), scratch_folder(),
                                 scratch_path("new.c")};

    scratch_write("new.c", "f() { if (x) { g(); } }");
    assert_int_equal(mkfifo(paths[0], 0600), 0);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct surroundings found =
            image_surroundings_at(*state, (struct source_position){paths[i], 1, 1});
        assert_false(found.is_known);
        assert_true(found.may_repeat);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(c_has_statements_without_braces),
        cmocka_unit_test(methods_are_found_in_types_and_namespaces),
        cmocka_unit_test(rust_has_lifetimes_and_early_returns),
        cmocka_unit_test(go_has_no_semicolons_or_columns),
        cmocka_unit_test(text_that_breaks_off_is_read_to_its_end),
        cmocka_unit_test(an_editors_marks_and_line_ends_change_nothing),
        cmocka_unit_test(what_is_newer_or_no_regular_file_is_not_read),
    };

    return cmocka_run_group_tests(tests, open_image, close_image);
}
