/* A thread can be killed at any point of an inferior call. Here that is made to happen at the
 * worst. */
#include "support/process.h"

#include "linux/tracee.h"
#include "linux/tracee/events.h"
#include "linux/tracee/inferior_call.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60 };

/* The victim is a fork of this program, so it has this at the same address. */
extern const char inferior_call_gadget[];
__asm__(".pushsection .text; inferior_call_gadget: syscall; ud2; .popsection");
#define GADGET ((uint64_t)inferior_call_gadget)

static void *idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

/* The paused leader of two traced threads. */
static struct tracee start_victim(void)
{
    need_ptrace();

    struct tracee leader = {.tid = fork()};
    struct tracee_event event = {0};
    struct error err;
    tid_list threads = {0};
    pthread_t second;

    assert_true(leader.tid >= 0);
    if (leader.tid == 0 && pthread_create(&second, NULL, idle, NULL) == 0)
        idle(NULL);
    if (leader.tid == 0)
        _exit(EXIT_FAILURE);
    wait_until(strcmp(process_status(leader.tid, "Threads"), "2") == 0);
    assert_true(proc_threads(leader.tid, &threads, &err));
    keep(threads.items);
    array_each (tid, &threads) {
        if (!tracee_seize(*tid, &err)) {
            assert_int_equal(kill(leader.tid, SIGKILL), 0);
            fail_msg("%s", err.text);
        }
    }
    alarm(PATIENCE_SECONDS);
    assert_true(tracee_interrupt(&leader, &err) && tracee_wait(&event, false, &err));
    assert_int_equal(event.kind, TRACEE_PAUSED);
    assert_true(tracee_load(&leader, &err));
    return leader;
}

/* No event of its death may have been lost in the inferior call. */
static void assert_death_is_reported(pid_t pid)
{
    struct tracee_event event = {0};
    struct error err;

    while (event.kind != TRACEE_GONE || event.tid != pid) {
        assert_true(tracee_wait(&event, true, &err));
        assert_int_not_equal(event.kind, TRACEE_ALL_GONE);
        if (event.kind == TRACEE_EXITING)
            tracee_resume(&(struct tracee){.tid = event.tid}, 0, &err);
    }
    assert_int_equal(event.exit_status, 128 + SIGKILL);
    alarm(0);
}

static void assert_inferior_call_finds_it_gone(struct tracee *victim, long call, uint64_t signal)
{
    struct error err;
    int64_t result = 0;

    assert_false(tracee_make_system_call(victim, GADGET, call, (uint64_t[6]){victim->tid, signal},
                                         &result, &err));
    assert_int_equal(err.number, ESRCH);
    assert_death_is_reported(victim->tid);
}

static void killed_inside_the_system_call(void **state)
{
    (void)state;
    struct tracee victim = start_victim();

    assert_inferior_call_finds_it_gone(&victim, SYS_kill, SIGKILL);
}

/* The inferior call takes it past its exit stop, and a leader's death is told only after the
 * others'. */
static void killed_just_before_it_is_resumed(void **state)
{
    (void)state;
    struct tracee victim = start_victim();
    siginfo_t stop;

    assert_int_equal(kill(victim.tid, SIGKILL), 0);
    assert_int_equal(waitid(P_PID, victim.tid, &stop, WEXITED | WSTOPPED | WNOWAIT), 0);
    assert_inferior_call_finds_it_gone(&victim, SYS_getpid, 0);
}

/* Where it died decides whether its ledger may be half written. */
static void its_exit_stop_shows_its_own_registers(void **state)
{
    (void)state;
    struct tracee victim = start_victim();
    uint64_t own_pc = victim.regs.rip;
    struct error err;
    int64_t result = 0;

    assert_false(tracee_make_system_call(&victim, GADGET, SYS_kill,
                                         (uint64_t[6]){victim.tid, SIGKILL}, &result, &err));
    assert_true(tracee_load(&victim, &err));
    assert_int_equal(victim.regs.rip, own_pc);
    assert_death_is_reported(victim.tid);
}

static void only_a_helper_is_killed_as_one(void **state)
{
    (void)state;
    struct tracee victim = start_victim();
    struct tracee_helper helper;
    struct error err;
    siginfo_t stop;

    assert_true(tracee_start_helper(&victim, GADGET, &helper, &err));
    assert_true(tracee_flush(&victim, &err));
    assert_false(tracee_kill_if_helper(victim.tid));
    assert_true(tracee_kill_if_helper(helper.tracee.tid));
    assert_int_equal(waitid(P_PID, helper.tracee.tid, &stop, WEXITED | WNOWAIT | __WALL), 0);
    assert_true(tracee_end_helper(&victim, GADGET, &helper, &err));
    assert_int_equal(kill(victim.tid, SIGKILL), 0);
    assert_death_is_reported(victim.tid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(killed_inside_the_system_call),
        cmocka_unit_test(killed_just_before_it_is_resumed),
        cmocka_unit_test(its_exit_stop_shows_its_own_registers),
        cmocka_unit_test(only_a_helper_is_killed_as_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
