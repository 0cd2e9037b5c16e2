/* Calls work() from lasting threads, short-lived threads, forked and spawned children and a signal
 * handler, and aborts if any of them goes wrong. It ends by printing the calls, with status 3.
 *   mill N      each kind of caller takes N turns, side by side
 *   mill busy   they go on until the input ends; each line of it is answered, as by server.c
 *   mill plain  the same, with no spawned child, no signal and no last look for strange children
 *   mill calm   they take a hundred turns before each answer, and none otherwise
 * It survives SIGINT and SIGTERM. */
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include "event.h"

enum { CALLS_A_TURN = 40, CALM_TURNS = 100, CHILD_STATUS = 7, SMALL_STACK = 1 << 16 };

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (dprintf(STDOUT_FILENO, "mill is harmed: %s\n", #condition), abort()))

static atomic_long calls, turns_each;
static __thread volatile sig_atomic_t signals_handled;
static pthread_attr_t small_stack;

OPAQUE long work(long x)
{
    EVENTS(2);
    return x * 3 + 1;
}

OPAQUE long relay(long x)
{
    return work(x + 1);
}

static void *call_work(void *arg)
{
    for (long i = 0; i < CALLS_A_TURN; i += 2)
        CHECK(work(i) == i * 3 + 1 && relay(i) == i * 3 + 4);
    return arg;
}

static void await_child(pid_t child)
{
    int status = 0;

    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    if (status != CHILD_STATUS << 8)
        dprintf(STDOUT_FILENO, "a child ended with %#x\n", status);
    CHECK(status == CHILD_STATUS << 8);
}

static void turn_here(void)
{
    call_work(NULL);
    usleep(50);
}

static void turn_in_thread(void)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, &small_stack, call_work, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

static void turn_in_fork(void)
{
    pid_t child = fork();

    if (child == 0) {
        call_work(NULL);
        _exit(CHILD_STATUS);
    }
    await_child(child);
}

static void turn_in_spawn(void)
{
    pid_t child = 0;

    CHECK(posix_spawn(&child, "./mill", NULL, NULL, (char *[]){"mill", "child", NULL}, environ) == 0);
    await_child(child);
}

static void on_signal(int signal)
{
    if (signal == SIGINT || signal == SIGTERM)
        return;
    call_work(NULL);
    signals_handled++;
}

static void turn_in_handler(void)
{
    int before = signals_handled;
    sigset_t mask;

    CHECK(raise(SIGWINCH) == 0 && signals_handled == before + 1);
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigisemptyset(&mask));
    usleep(50);
}

static void (*const turns[])(void) = {turn_here, turn_in_thread, turn_in_fork, turn_in_spawn,
                                      turn_in_handler};
static pthread_t callers[sizeof(turns) / sizeof(*turns)];
static size_t caller_count = sizeof(turns) / sizeof(*turns);

static void *take_turns(void *turn)
{
    for (long i = 0; i < turns_each; i++) {
        ((void (*)(void))turn)();
        calls += CALLS_A_TURN;
    }
    return NULL;
}

static void start_callers(long turn_count)
{
    turns_each = turn_count;
    for (size_t i = 0; i < caller_count; i++)
        CHECK(pthread_create(&callers[i], &small_stack, take_turns, (void *)turns[i]) == 0);
}

static void join_callers(void)
{
    for (size_t i = 0; i < caller_count; i++)
        CHECK(pthread_join(callers[i], NULL) == 0);
}

OPAQUE void answer(void)
{
    EVENTS(1);
}

static void serve(int is_calm)
{
    char line[80];

    if (!is_calm)
        start_callers(LONG_MAX);
    dprintf(STDOUT_FILENO, "pid=%d work=%p ready\n", getpid(), (void *)work);
    while (read(STDIN_FILENO, line, sizeof(line)) > 0) {
        if (is_calm) {
            start_callers(CALM_TURNS);
            join_callers();
        }
        answer();
        dprintf(STDOUT_FILENO, "got question: %ld.\n", (long)calls);
    }
    turns_each = 0;
    if (!is_calm)
        join_callers();
}

int main(int argc, char **argv)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};

    CHECK(argc == 2);
    if (strcmp(argv[1], "child") == 0) {
        call_work(NULL);
        return CHILD_STATUS;
    }
    sigfillset(&action.sa_mask);
    CHECK(!sigaction(SIGINT, &action, NULL) && !sigaction(SIGTERM, &action, NULL) &&
          !sigaction(SIGWINCH, &action, NULL));
    if (strcmp(argv[1], "plain") == 0)
        caller_count = 3;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama: fnstat is not an ancestor */
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, SMALL_STACK);
    if (atol(argv[1]) > 0) {
        dprintf(STDOUT_FILENO, "mill begins as %d\n", getpid());
        start_callers(atol(argv[1]));
        join_callers();
    } else {
        serve(strcmp(argv[1], "calm") == 0);
    }
    if (strcmp(argv[1], "plain") != 0)
        CHECK(waitpid(-1, NULL, __WALL | WNOHANG) < 0 && errno == ECHILD);
    dprintf(STDOUT_FILENO, "mill made %ld calls\n", (long)calls);
    return 3;
}
