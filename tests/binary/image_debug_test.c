/* DWARF in each form that it comes in, and wherever it is kept. */
#include "image_support.h"

#include <fcntl.h>

#define PLAIN "-g -O2 " PROGRAMS "plain.c -o prog"
#define DETACH "objcopy --only-keep-debug prog prog.debug && strip prog"
#define LINK DETACH " && objcopy --add-gnu-debuglink=prog.debug prog"

static void build(const char *commands)
{
    shell_ok("rm -rf ./* .debug && %s", commands);
}

/* What plain.c says: main holds inner, and outer holds middle, which holds inner. */
static void check_plain(struct image *image)
{
    const struct body *outer = expect(image, "outer", 1, "outer");
    const struct body *middle = expect(image, "middle", 1, "middle");
    body_list inner = find(image, "inner");
    line_rows rows = {0};

    assert_int_equal(outer->declared.line, 15);
    assert_ptr_equal(image_body_at(image, outer->entry + 1), outer);
    assert_ptr_equal(middle->outer, outer);
    assert_int_equal(middle->called_from.line, 18);
    assert_int_equal(inner.count, 2);
    array_each (each, &inner) {
        const struct body *site = *each;
        bool is_nested = site->outer == outer;
        assert_int_equal(site->kind, BODY_INLINE);
        assert_true(text_ends_with(site->declared.file, "/programs/image/plain.c"));
        assert_int_equal(site->declared.line, 4);
        assert_int_equal(site->called_from.line, is_nested ? 12 : 24);
        assert_int_equal(site->depth, is_nested ? 2 : 1);
        assert_ptr_equal(site->parent, is_nested ? middle : site->outer);
        assert_true(site->ranges.count > 0);
    }
    image_rows_in(image, outer, &rows);
    assert_true(rows.count > 3);
    assert_int_equal(rows.items[0].address, outer->entry);
    assert_int_equal(rows.items[0].position.line, 16);
    array_free(&rows);
    image_close(image);
}

static void check_build(const char *commands)
{
    build(commands);
    check_plain(open_scratch("prog"));
}

static void check_no_dwarf(void)
{
    struct image *image = open_scratch("prog");

    expect(image, "middle", 0, NULL);
    assert_false(image_has_dwarf(image));
    image_close(image);
}

static void gcc_builds(void **state)
{
    (void)state;
    check_build("gcc " PLAIN);
    check_build("gcc " PLAIN " -O0");
    check_build("gcc " PLAIN " -gdwarf-4 -no-pie");
    check_build("gcc " PLAIN " -gdwarf64");
    check_build("gcc " PLAIN " -static");
    check_build("gcc " PLAIN " -flto -rdynamic");
    check_build("gcc " PLAIN " -gz");
    check_build("gcc " PLAIN " && objcopy --compress-debug-sections=zlib-gnu prog");
    check_build("gcc " PLAIN " && objcopy --strip-all --keep-section='.debug*' prog");
    check_build("gcc " PLAIN " -gsplit-dwarf");
    check_build("gcc " PLAIN " -gsplit-dwarf -gdwarf-4");
}

static void clang_builds(void **state)
{
    (void)state;
    need_tool("clang");
    check_build("clang " PLAIN);
    check_build("clang " PLAIN " -gdwarf-4 -ffunction-sections");
    check_build("clang -g -O2 -gsplit-dwarf -c " PROGRAMS "plain.c && clang plain.o -o prog");
    need_tool("ld.lld");
    check_build("clang " PLAIN " -flto -fuse-ld=lld -rdynamic");
}

static void rows_agree_with_readelf(void **state)
{
    line_rows rows = {0}, none = {0};
    const char *text = "";

    (void)state;
    build("gcc " PLAIN " -O0");
    struct image *image = open_scratch("prog");
    image_rows_of_file(image, "./image/plain.c", &rows);
    array_each (row, &rows)
        text = keep(text_format("%s%u %#jx\n", text, row->position.line, (uintmax_t)row->address));
    assert_string_equal(
        text,
        shell_ok("readelf -wL prog | awk '$2 ~ /^[0-9]+$/ && $3 ~ /^0x/ { print $2, $3 }'").out);
    image_rows_of_file(image, "lain.c", &none);
    image_rows_of_file(image, "other/plain.c", &none);
    assert_int_equal(none.count, 0);
    assert_int_equal(expect(image, "middle", 1, "middle")->declared.column, 50);
    array_free(&rows);
    image_close(image);
}

/* `unused` is so long that, placed at 0, it reaches over the real code. */
static void discarded_code_is_not_mistaken_for_real_code(void **state)
{
    line_rows rows = {0};

    (void)state;
    build("{ echo 'volatile int v; static inline void step(void) { v++; } void unused(void) {'; "
          "yes 'step();' | head -n 500; echo '}'; echo 'int main(void) { step(); }'; } >big.c && "
          "gcc -g -O2 -ffunction-sections -Wl,--gc-sections big.c -o prog");
    struct image *image = open_scratch("prog");
    expect(image, "unused", 0, NULL);
    assert_string_equal(expect(image, "step", 1, "step")->outer->name, "main");
    image_rows_of_file(image, "big.c", &rows);
    assert_in_range(rows.count, 2, 12);
    array_each (row, &rows)
        assert_true(row->position.line == 1 || row->position.line == 503);
    array_free(&rows);
    image_close(image);
}

static void a_function_that_two_units_describe_counts_once(void **state)
{
    line_rows once = {0}, twice = {0};

    (void)state;
    need_tool("g++");
    build("echo 'extern volatile int v; inline void step() { v = 1; } "
          "inline __attribute__((noipa)) void both() { step(); }' >both.h && "
          "echo 'volatile int v; int main() { both(); }' >a.cc && echo 'void b() { both(); }' "
          ">b.cc &&"
          " g++ -g -O2 -include both.h a.cc -o alone && g++ -g -O2 -include both.h a.cc b.cc -o "
          "prog");
    struct image *alone = open_scratch("alone"), *image = open_scratch("prog");
    expect(image, "both", 1, "both");
    expect(image, "step", 1, "step");
    image_rows_of_file(alone, "both.h", &once);
    image_rows_of_file(image, "both.h", &twice);
    assert_true(once.count > 0);
    assert_int_equal(twice.count, once.count);
    array_free(&once);
    array_free(&twice);
    image_close(alone);
    image_close(image);
}

static void a_debug_link_is_followed(void **state)
{
    (void)state;
    check_build("gcc " PLAIN " && " LINK);
    check_build("gcc " PLAIN " -gz -Wl,--build-id=none && " LINK
                " && mkdir .debug && mv *.debug .debug");
    check_build("mkdir real && cd real && gcc " PLAIN " && " LINK " && ln -s real/prog ..");
}

static void debug_data_of_another_build_is_ignored(void **state)
{
    (void)state;
    build("gcc " PLAIN " && " LINK " && gcc " PLAIN " -O1 -o prog.debug");
    check_no_dwarf();
    build("gcc " PLAIN " -Wl,--build-id=none && " LINK " && echo >>prog.debug");
    check_no_dwarf();
}

static void a_build_id_is_looked_up_under_the_targets_root(void **state)
{
    struct error err;

    (void)state;
    build("gcc " PLAIN " -Wl,--build-id=0xabcdef01 && " DETACH
          " && install -D prog.debug root/usr/lib/debug/.build-id/ab/cdef01.debug");
    check_no_dwarf();

    int fd = open(scratch_path("prog"), O_RDONLY | O_CLOEXEC);
    check_plain(image_open_fd(fd, "/bin/prog", scratch_path("root"), &err));
}

#define SHARE "gcc " PLAIN " && cp prog copy && dwz -m common -M common prog copy"

static void what_dwz_moved_is_found(void **state)
{
    (void)state;
    need_tool("dwz");
    check_build(SHARE);
    check_build(SHARE " && " LINK);
}

/* As Debian's programs are. */
static void a_link_that_outlived_its_dwarf_is_not_followed(void **state)
{
    (void)state;
    need_tool("dwz");
    build(SHARE " && rm common && cp prog whole && objcopy -R '.debug_*' prog && "
                "readelf -SW prog | grep -q gnu_debugaltlink");
    assert_contains(shell("fnstat -r absent ./whole").err, "cannot find common");
    assert_lacks(shell("fnstat -r absent ./prog").err, "cannot find common");
}

/* Opening one of these FIFOs would block until the test runner gives up. */
static void a_planted_fifo_is_not_opened(void **state)
{
    (void)state;
    build("gcc " PLAIN " && " LINK " && rm prog.debug && mkfifo prog.debug");
    check_no_dwarf();

    build("gcc " PLAIN " -gsplit-dwarf && dwo=$(echo *.dwo) && rm $dwo && mkfifo $dwo");
    struct image *image = open_scratch("prog");
    expect(image, "middle", 0, NULL);
    assert_int_equal(expect(image, "outer", 1, "outer")->declared.line, 16); /* from its rows */
    image_close(image);

    need_tool("dwz");
    build(SHARE " && rm common && mkfifo common");
    image = open_scratch("prog");
    expect(image, "outer", 1, "outer");
    image_close(image);
}

/* Found by fuzzing: libdw returns such a string, and reading it runs off the section's end. */
static void a_string_table_without_an_end_leaves_only_the_symbols(void **state)
{
    (void)state;
    build("gcc " PLAIN " && objcopy --dump-section .debug_str=strings prog && "
          "truncate -s -1 strings && objcopy --update-section .debug_str=strings prog");
    check_no_dwarf();
    struct image *image = open_scratch("prog");
    expect(image, "outer", 1, "outer");
    image_close(image);
}

static void scopes_nested_past_the_limit_are_passed_over(void **state)
{
    (void)state;
    build("{ echo 'volatile int v; static inline __attribute__((always_inline)) void step(void) { "
          "v++; }'; "
          "echo 'int main(void) { step();'; yes '{ int x = v;' | head -n 1500; echo 'step();'; "
          "yes '}' | head -n 1501; } >deep.c && gcc -g deep.c -o prog");
    struct image *image = open_scratch("prog");
    assert_int_equal(expect(image, "step", 1, "step")->called_from.line, 2);
    image_close(image);
}

static void debuginfod_is_asked_only_when_it_is_named(void **state)
{
    (void)state;
    if (shell("/sbin/ldconfig -p | grep libdebuginfod.so.1").status != 0)
        skip_because("libdebuginfod is not installed");
    build("gcc " PLAIN " -Wl,--build-id=0x12345678 && " DETACH
          " && install -D prog.debug server/buildid/12345678/debuginfo");
    assert_int_equal(setenv("DEBUGINFOD_CACHE_PATH", scratch_path("cache"), 1), 0);
    check_no_dwarf();
    shell_ok("test ! -e cache");

    assert_int_equal(
        setenv("DEBUGINFOD_URLS", keep(text_format("file://%s", scratch_path("server"))), 1), 0);
    check_plain(open_scratch("prog"));
    assert_int_equal(unsetenv("DEBUGINFOD_URLS"), 0);
}

static void libc_has_its_debug_package_read(void **state)
{
    struct error err;

    (void)state;
    if (!has_libc_debug_data())
        skip_because("libc6-dbg is not installed");

    struct image *libc = image_open(SYSTEM_LIBC, &err);
    assert_non_null(libc);
    assert_true(image_has_dwarf(libc));
    const struct body *body = find(libc, "malloc").items[0];
    assert_string_equal(body->name, "malloc");
    assert_string_equal(text_file_name(body->declared.file), "malloc.c");
    assert_int_equal(find(libc, "__libc_malloc").items[0]->entry, body->entry);
    assert_int_equal(find(libc, "checked_request2size").items[0]->kind, BODY_INLINE);
    image_close(libc);
}

static int use_no_server(void **state)
{
    (void)state;
    return unsetenv("DEBUGINFOD_URLS");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gcc_builds),
        cmocka_unit_test(clang_builds),
        cmocka_unit_test(rows_agree_with_readelf),
        cmocka_unit_test(discarded_code_is_not_mistaken_for_real_code),
        cmocka_unit_test(a_function_that_two_units_describe_counts_once),
        cmocka_unit_test(a_debug_link_is_followed),
        cmocka_unit_test(debug_data_of_another_build_is_ignored),
        cmocka_unit_test(a_build_id_is_looked_up_under_the_targets_root),
        cmocka_unit_test(what_dwz_moved_is_found),
        cmocka_unit_test(a_link_that_outlived_its_dwarf_is_not_followed),
        cmocka_unit_test(a_planted_fifo_is_not_opened),
        cmocka_unit_test(a_string_table_without_an_end_leaves_only_the_symbols),
        cmocka_unit_test(scopes_nested_past_the_limit_are_passed_over),
        cmocka_unit_test(debuginfod_is_asked_only_when_it_is_named),
        cmocka_unit_test(libc_has_its_debug_package_read),
    };

    return cmocka_run_group_tests(tests, use_no_server, NULL);
}
