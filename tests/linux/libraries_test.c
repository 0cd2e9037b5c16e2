/* Files that are replaced while a program runs, and programs that load very many. */
#include "support/measure.h"

#define PLUGIN "gcc -O2 -g -I$TESTS/cases $TESTS/programs/plugin.c "

/* ./first and ./second differ in where plugin_work is, but not in size or modification time. */
static void build_twins(const char *flags)
{
    shell_ok(PLUGIN "%1$s -o first && " PLUGIN "%1$s -DPADDING -o second && "
                    "truncate -s 65536 first second && touch -d @1 first second",
             flags);
}

/* The state is the linker's flags. */
static void a_program_that_is_rewritten_in_place_is_read_again(void **state)
{
    scratch_write("main.c", "int plugin_work(int); int main(void) { return plugin_work(-1); }");
    build_twins(keep(text_format("main.c %s", (const char *)*state)));
    struct measured run =
        measure(0, MEASURE_EVENTS "-r plugin_work sh -ec "
                                  "'for f in first second first; do cp -p $f prog; ./prog; done'");

    assert_counted(run, "plugin_work", 3, 9);
}

static void a_library_that_is_rewritten_in_place_is_read_again(void **state)
{
    build_program("reloader");
    build_twins(keep(text_format("-shared -fPIC %s", (const char *)*state)));
    struct measured run =
        measure(0, "cp -p first lib && " MEASURE_EVENTS "-r plugin_work ./reloader "
                   "+./lib - 'cp -p second lib' +./lib - 'cp -p first lib' +./lib");

    assert_string_equal(run.out, "3\n");
    assert_counted(run, "plugin_work", 3, 9);
}

static void a_library_that_is_replaced_while_it_is_loaded_keeps_its_probes(void **state)
{
    (void)state;
    build_program("reloader");
    build_twins("-shared -fPIC");
    struct measured run = measure(0, "cp -p first lib && " MEASURE_EVENTS
                                     "-r plugin_work ./reloader +./lib 'cp -p second new; "
                                     "mv new lib; ./reloader +./lib' +./lib");

    assert_string_equal(run.out, "1\n2\n");
    assert_counted(run, "plugin_work", 3, 9);
}

static void a_file_that_is_emptied_after_use_can_still_be_searched(void **state)
{
    (void)state;
    build_program("reloader");
    build_twins("-shared -fPIC");
    struct outcome run = shell(MEASURE "-r plugin_wrok ./reloader +./first - ': >first'");

    assert_int_equal(run.status, STATUS_FAILED);
    assert_string_equal(run.out, "1\n");
    assert_contains(run.err, "plugin_wrok");
    assert_lacks(run.err, "internal error");
}

/* Each fork doubles the calls that come after it. */
static void a_child_and_its_parent_unload_libraries_apart(void **state)
{
    (void)state;
    build_program("reloader");
    build_twins("-shared -fPIC");
    struct measured run = measure(0, MEASURE_EVENTS "-r plugin_work ./reloader "
                                                    "+./first '&' - +./second '&' +./second - - "
                                                    "'&' +./first");

    assert_counted(run, "plugin_work", 1 + 2 + 4 + 8, 3 * (1 + 2 + 4 + 8));
}

/* Those that come after the unloading go in the holes, above others that are newer. */
static void each_of_many_libraries_is_found_wherever_it_is_mapped(void **state)
{
    (void)state;
    build_program("reloader");
    build_once("many199",
               PLUGIN "-shared -fPIC -o many && tee $(seq -f many%g 0 198) <many >many199");
    struct measured run =
        measure(0, MEASURE_EVENTS "-r plugin_work ./reloader "
                                  "$(seq -f +./many%%g 0 149) $(yes - | head -20) "
                                  "$(seq -f +./many%%g 150 199)");

    assert_counted(run, "plugin_work", 200, 600);
}

/* Calls are numbered in memory that has a word for each row. */
static void a_library_can_bring_thousands_of_rows(void **state)
{
    (void)state;
    need_getppid();
    build_program("reloader");
    build_once("wide.so",
               "for i in $(seq 2500); do echo \".type plugin_$i, @function; plugin_$i: "
               "nopl 0(%rax,%rax); ret; .size plugin_$i, .-plugin_$i\"; done >wide.s && " PLUGIN
               "wide.s -shared -fPIC -Wl,-z,noexecstack -o wide.so");
    struct measured run = measure(0, MEASURE_EVENTS "-r main -r 'plugin_*' ./reloader +./wide.so");

    assert_each_call(run, "plugin_work", 1, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(a_program_that_is_rewritten_in_place_is_read_again, "-Wl,--build-id"),
        TEST_WITH(a_library_that_is_rewritten_in_place_is_read_again, "-Wl,--build-id=none"),
        cmocka_unit_test(a_library_that_is_replaced_while_it_is_loaded_keeps_its_probes),
        cmocka_unit_test(a_file_that_is_emptied_after_use_can_still_be_searched),
        cmocka_unit_test(a_child_and_its_parent_unload_libraries_apart),
        cmocka_unit_test(each_of_many_libraries_is_found_wherever_it_is_mapped),
        cmocka_unit_test(a_library_can_bring_thousands_of_rows),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
