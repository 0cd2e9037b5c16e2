/* Attaching and detaching again and again leaves a server as it was, and every count right. */
#include "soak.h"
#include "support/sampled.h"

#include <signal.h>

enum { STEADY_ROUNDS = 1000, RESTLESS_ROUNDS = 300, SAMPLING_ROUNDS = 100 };

static struct measured visit_briefly(struct server server, const char *regions, uint64_t *random)
{
    struct outcome visit = shell_ok(MEASURE_EVENTS "%s -p %d --duration %dms", regions, server.pid,
                                    1 + (int)random_below(random, 10));

    return measured_by(visit);
}

/* Only a question leads to answer(), so its counts are known. */
static struct measured visit_and_ask(struct server server, const char *regions, uint64_t *random)
{
    struct process *fnstat = server_attach(server, regions);
    uint64_t questions = random_below(random, 3);

    for (uint64_t i = 0; i < questions; i++)
        server_ask(server);
    assert_int_equal(kill(fnstat->pid, SIGINT), 0);

    struct measured run = measured_by(process_finish(fnstat));
    if (run.status != 0)
        fail_msg("status %d after:\n%s", run.status, run.err);
    assert_counted(run, "answer", questions, questions);
    return run;
}

static void visit_often(struct server server, const char *regions, size_t rounds)
{
    const char *before = server_fingerprint(server);
    uint64_t random = soak_seed(), calls = 0;

    for (size_t round = 0; round < rounds; round++) {
        struct measured run = (round % 2 ? visit_briefly : visit_and_ask)(server, regions, &random);
        assert_events_fit_calls(run, "work", SERVER_EVENTS_A_CALL);
        calls += region_number(run, "work", "calls");
        server_assert_unchanged(server, before);
    }
    assert_true(calls > 0);
    server_assert_unharmed(server, before);
    print_message("%zu rounds\n", rounds);
}

static void a_busy_server_is_left_as_it_was(void **state)
{
    (void)state;
    visit_often(server_start("server", "busy"), "-r work -r answer -r next_line -r libc:usleep",
                soak_rounds(STEADY_ROUNDS));
}

static void a_server_that_starts_threads_and_processes_is_left_as_it_was(void **state)
{
    (void)state;
    visit_often(server_start("mill", "busy"), MILL_REGIONS, soak_rounds(RESTLESS_ROUNDS));
}

static void each_sampling_of_such_a_server_gives_a_profile(void **state)
{
    (void)state;
    need_perf_events();
    struct server server = server_start("mill", "busy");
    const char *before = server_fingerprint(server);
    size_t rounds = 0;
    uint64_t random = soak_seed(), samples = 0;

    /* A shortened soak goes on until a sample has fallen in work(). */
    for (; rounds < soak_rounds(SAMPLING_ROUNDS) || (!samples && rounds < SAMPLING_ROUNDS);
         rounds++) {
        shell_ok("rm -rf profile && fnstat attach -o profile -p %d --duration %dms", server.pid,
                 1 + (int)random_below(&random, 100));
        samples += samples_like(load_profile("profile"), "*;work;*");
        server_assert_unchanged(server, before);
    }
    assert_true(samples > 0);
    server_assert_unharmed(server, before);
    print_message("%zu rounds\n", rounds);
}

int main(void)
{
    const struct CMUnitTest counting[] = {
        cmocka_unit_test(a_busy_server_is_left_as_it_was),
        cmocka_unit_test(a_server_that_starts_threads_and_processes_is_left_as_it_was),
    };
    const struct CMUnitTest sampling[] = {
        cmocka_unit_test(each_sampling_of_such_a_server_gives_a_profile),
    };

    return run_under_each_engine(counting, COUNT_OF(counting)) |
           soak_run_once(sampling, COUNT_OF(sampling));
}
