/* Descriptors or memory run out while the probes are in. tests/soak sweeps the same limits. */
#include "support/server.h"

static pid_t tracer_of(struct server server)
{
    return atoi(process_status(server.pid, "TracerPid"));
}

static void leave_room(pid_t pid, uint64_t kib)
{
    uint64_t taken_kib = strtoull(process_status(pid, "VmSize"), NULL, 10);

    shell_ok("prlimit --pid %d --as=%ju", pid, (taken_kib + kib) * 1024);
}

static void a_child_forked_with_no_descriptor_left_runs_on(void **state)
{
    (void)state;
    need_tool("prlimit");
    skip_if_sanitized("the leak check needs descriptors");
    need_perf_events();
    build_program("forker");
    struct server parent =
        server_greet(process_start("fnstat --engine $ENGINE -s -e page-faults -r work ./forker"));

    shell_ok("prlimit --pid %d --nofile=3", tracer_of(parent));
    process_send(parent.process, "fork\n");

    struct outcome run = process_finish(parent.process);
    assert_contains(run.out, "the child made 5 calls");
    assert_int_equal(run.status, STATUS_FAILED);
    if (!strstr(run.err, "descriptors"))
        assert_contains(run.err, "open files");
}

/* The state is the limit, or nothing for what the tracer has. */
static void running_out_of_memory_frees_the_process(void **state)
{
    const char *limit = *state;

    need_tool("prlimit");
    skip_if_sanitized("the sanitizer's allocator has its address space from the start");
    struct server server = server_start("server", "busy");
    const char *before = server_fingerprint(server);
    struct process *fnstat = server_attach(server, "--per-call -r work");

    server_ask(server);
    if (limit)
        shell_ok("prlimit --pid %d %s", tracer_of(server), limit);
    else
        leave_room(tracer_of(server), 0);

    struct outcome run = process_finish(fnstat);
    assert_int_equal(run.status, STATUS_FAILED);
    assert_contains(run.err, "memory");
    assert_lacks(run.err, "internal error");
    server_assert_unharmed(server, before);
}

static void no_room_to_read_the_command_is_not_blamed_on_it(void **state)
{
    enum { LAST_WAY = 150 };
    struct outcome run = {.err = ""};

    (void)state;
    skip_if_sanitized("the sanitizer has an allocator of its own");
    build_program("mill");
    for (uint64_t way = 1; !strstr(run.err, "cannot map ./mill"); way++) {
        assert_in_range(way, 1, LAST_WAY);
        run = shell("%s " MEASURE_EVENTS "-r work ./mill 3", starved_at(way, true));
    }
    assert_int_equal(run.status, STATUS_FAILED);
}

/* It forks, spawns and starts threads. The soak tries every way. */
static void running_out_of_memory_in_the_midst_of_a_stop_harms_nothing(void **state)
{
    enum { FIRST_WAY = 180, STRIDE = 13, MILL_STATUS = 3 };
    bool is_for_good = *state;
    unsigned cut_short = 0;

    skip_if_sanitized("the sanitizer has an allocator of its own");
    build_program("mill");
    for (uint64_t way = FIRST_WAY;; way += STRIDE) {
        shell_ok("rm -f starved");
        struct outcome run = process_finish(
            process_start("%s " MEASURE_EVENTS "-r work ./mill 3", starved_at(way, is_for_good)));
        assert_lacks(run.err, "internal error");
        if (strstr(run.out, "mill begins"))
            assert_contains(run.out, "mill made 600 calls");
        if (shell("test -e starved").status != 0) {
            assert_int_equal(run.status, MILL_STATUS);
            break;
        }
        cut_short += run.status == STATUS_FAILED && strstr(run.err, "out of memory");
    }
    assert_true(cut_short > 0);
}

/* These ways include those by which an engine takes the process over. */
static void running_out_of_memory_while_attaching_leaves_nothing_behind(void **state)
{
    enum { FIRST_WAY = 150, LAST_WAY = 230, STRIDE = 7 };
    bool is_for_good = *state;

    skip_if_sanitized("the sanitizer has an allocator of its own");
    struct server server = server_start("server", "busy");
    const char *before = server_fingerprint(server);
    unsigned cut_short = 0;

    for (uint64_t way = FIRST_WAY; way <= LAST_WAY; way += STRIDE) {
        struct outcome run = shell("%s " MEASURE_EVENTS "-r work -p %d --duration 20ms",
                                   starved_at(way, is_for_good), server.pid);
        assert_lacks(run.err, "internal error");
        assert_string_equal(server_fingerprint(server), before);
        cut_short += run.status == STATUS_FAILED && strstr(run.err, "out of memory");
    }
    assert_true(cut_short > 0);
    server_assert_unharmed(server, before);
}

/* There is room for the first shared memory, but not for the stubs as well. */
static void a_process_with_little_room_keeps_no_mapping(void **state)
{
    (void)state;
    need_tool("prlimit");
    struct server server = server_start("server", "");
    const char *before = server_fingerprint(server);

    leave_room(server.pid, 576);
    measure(0, MEASURE "-r work -p %d --duration 1ms", server.pid);
    server_assert_unharmed(server, before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_forked_with_no_descriptor_left_runs_on),
        cmocka_unit_test(running_out_of_memory_frees_the_process),
        TEST_WITH(running_out_of_memory_frees_the_process, "--as=0"),
        cmocka_unit_test(no_room_to_read_the_command_is_not_blamed_on_it),
        cmocka_unit_test(running_out_of_memory_in_the_midst_of_a_stop_harms_nothing),
        TEST_WITH(running_out_of_memory_in_the_midst_of_a_stop_harms_nothing, "for good"),
        cmocka_unit_test(running_out_of_memory_while_attaching_leaves_nothing_behind),
        TEST_WITH(running_out_of_memory_while_attaching_leaves_nothing_behind, "for good"),
        cmocka_unit_test(a_process_with_little_room_keeps_no_mapping),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
