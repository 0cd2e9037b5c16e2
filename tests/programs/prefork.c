/* A master with a zombie and two workers, of which the second has a worker of its own that is
 * another program: a copy of this one, ./prefork-copy. For each line of input, each of the three
 * calls work() once, and the master answers. The master itself never calls it.
 *   churn    a fourth child keeps starting others, by fork, vfork and exec, and checks how they end
 *   foreign  the first worker cannot be inspected
 *   vfork    the first worker is in a vfork for a while
 *   shared   the first worker leaves its calls to a process that has the same memory
 *   burn     each call takes 100 ms of CPU time */
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include "event.h"
#include "proc.h"

enum { WORKERS = 3, ORDERS = 100, ANSWERS = ORDERS + WORKERS };

static const char *mode;

static int is_mode(const char *name)
{
    return strcmp(mode, name) == 0;
}

OPAQUE void burn(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

OPAQUE long work(long x)
{
    EVENTS(2);
    if (is_mode("burn"))
        burn();
    return x * 3 + 1;
}

OPAQUE long chore(long x)
{
    return x + 1;
}

static pid_t start_child(void)
{
    pid_t child = fork();

    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama */
    }
    return child;
}

static void serve(int worker)
{
    char byte = 0;

    while (write(ANSWERS, &byte, 1) == 1 && read(ORDERS + worker, &byte, 1) == 1)
        if (work(worker) != worker * 3 + 1)
            abort();
    _exit(0);
}

static void churn(void)
{
    for (long turn = 0;; turn++) {
        pid_t child = turn % 3 == 0 ? vfork() : fork();
        int status = 0;

        if (child == 0 && turn % 3 != 2)
            execl("./prefork-copy", "prefork", "chore", (char *)NULL);
        if (child == 0)
            _exit(chore(turn) != turn + 1);
        if (waitpid(child, &status, 0) != child || status != 0 || chore(turn) != turn + 1) {
            printf("harmed: %x\n", status);
            fflush(stdout);
            abort();
        }
    }
}

static int serve_as_sharer(void *unused)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    serve(0);
    return unused != NULL;
}

static void serve_first(void)
{
    static char stack[1 << 16] __attribute__((aligned(16)));

    if (is_mode("shared") && clone(serve_as_sharer, stack + sizeof stack, CLONE_VM, NULL) > 0)
        pause();
    if (is_mode("foreign"))
        prctl(PR_SET_DUMPABLE, 0);
    if (is_mode("vfork") && vfork() == 0) {
        write(STDOUT_FILENO, "in vfork\n", 9);
        while (!tracer_of(getppid()))
            usleep(1000);
        usleep(100000); /* a tracer that did not wait would go on meanwhile */
        _exit(0);
    }
    serve(0);
}

static void start_workers(void)
{
    pid_t zombie = fork();

    if (zombie == 0)
        _exit(0);
    waitid(P_PID, zombie, &(siginfo_t){0}, WEXITED | WNOWAIT);
    if (start_child() == 0)
        serve_first();
    if (start_child() == 0) {
        if (start_child() == 0)
            execl("./prefork-copy", "prefork", mode, "worker", (char *)NULL);
        serve(1);
    }
    if (is_mode("churn") && start_child() == 0)
        churn();
}

static void await_answers(int answers)
{
    char byte;

    for (int i = 0; i < WORKERS; i++)
        if (read(answers, &byte, 1) != 1)
            abort();
    puts("answered");
    fflush(stdout);
}

int main(int argc, char **argv)
{
    int orders[WORKERS][2], answers[2];
    char line[80];

    mode = argc > 1 ? argv[1] : "";
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (is_mode("chore"))
        return chore(1) != 2;
    if (argc > 2)
        serve(2);
    for (int i = 0; i < WORKERS; i++)
        if (pipe(orders[i]) || dup2(orders[i][0], ORDERS + i) < 0)
            abort();
    if (pipe(answers) || dup2(answers[1], ANSWERS) < 0)
        abort();
    start_workers();
    for (await_answers(answers[0]); fgets(line, sizeof line, stdin); await_answers(answers[0]))
        for (int i = 0; i < WORKERS; i++)
            write(orders[i][1], "", 1);
    return 0;
}
