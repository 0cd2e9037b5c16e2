/* Code whose path leads fnstat to no file, or to the wrong one. */
#include "support/server.h"

#include <signal.h>

#define BUILD_PLUGIN "gcc -g -O2 -fPIC -shared -I \"$TESTS/cases\" \"$TESTS/programs/plugin.c\" "

static void build_plugins(void)
{
    build_program("plugin_loader");
    build_once("plugin.so", BUILD_PLUGIN "-o plugin.so");
    build_once("moved.so", BUILD_PLUGIN "-DPADDING -o moved.so");
}

static void assert_plugin_was_measured(struct measured run)
{
    assert_string_equal(run.out, "4\n");
    assert_counted(run, "plugin_work", 4, 12);
}

static void assert_server_is_measured(struct server server)
{
    struct process *fnstat = server_attach(server, "-r work");

    server_ask(server);
    assert_int_equal(kill(fnstat->pid, SIGINT), 0);
    assert_counted(measured_by(process_finish(fnstat)), "work", 1, SERVER_EVENTS_A_CALL);
    assert_int_equal(process_finish(server.process).status, SERVER_STATUS);
}

static void a_library_deleted_before_it_is_loaded(void **state)
{
    (void)state;
    need_root(); /* only root may open /proc/PID/map_files */
    build_plugins();
    assert_plugin_was_measured(measure(0, "cp plugin.so doomed.so && " MEASURE_EVENTS
                                          "-r plugin_work ./plugin_loader doomed.so delete"));
}

static void a_library_that_is_another_file_in_the_programs_namespace(void **state)
{
    (void)state;
    need_namespaces("--mount");
    build_plugins();
    assert_plugin_was_measured(measure(0, MEASURE_EVENTS
                                       "-r plugin_work unshare -m sh -c 'mount --bind moved.so "
                                       "plugin.so && ./plugin_loader ./plugin.so'"));
}

static void an_executable_replaced_since_it_started(void **state)
{
    (void)state;
    build_program("server");
    shell_ok("cp server upgraded");
    struct server server = server_greet(process_start("./upgraded"));

    shell_ok("rm upgraded && cp /bin/true upgraded");
    assert_server_is_measured(server);
}

static void an_executable_that_exists_only_in_its_own_namespace(void **state)
{
    (void)state;
    need_namespaces("--mount");
    build_program("server");
    assert_server_is_measured(server_greet(
        process_start("unshare -m sh -c 'mkdir -p private && mount -t tmpfs none private && "
                      "cp server private && exec private/server'")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_library_deleted_before_it_is_loaded),
        cmocka_unit_test(a_library_that_is_another_file_in_the_programs_namespace),
        cmocka_unit_test(an_executable_replaced_since_it_started),
        cmocka_unit_test(an_executable_that_exists_only_in_its_own_namespace),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
