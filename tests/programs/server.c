/* Answers each line of its input after one call of work(), and exits with 3 at the input's end.
 *   busy   three threads also call work() without pause, and check what it returns
 *   catch  SIGINT is counted, not fatal */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>
#include "event.h"

enum { THREADS = 3 };

static pthread_barrier_t started;
static volatile sig_atomic_t interrupts;

OPAQUE long work(long x)
{
    EVENTS(2);
    return x * 3 + 1;
}

static void *churn(void *arg)
{
    pthread_barrier_wait(&started);
    for (long i = 0;; i++) {
        if (work(i) != i * 3 + 1)
            abort();
        if (i % 256 == 0)
            usleep(1); /* leaves the processors to other tests */
    }
    return arg;
}

static void on_interrupt(int sig)
{
    (void)sig;
    interrupts++;
    write(STDOUT_FILENO, "caught\n", 7);
}

OPAQUE int next_line(int poller, char *line, size_t size)
{
    struct epoll_event ready;
    while (epoll_wait(poller, &ready, 1, -1) < 0)
        if (errno != EINTR)
            abort();
    ssize_t count = read(STDIN_FILENO, line, size - 1);
    line[count > 0 ? count - 1 : 0] = '\0';
    return count > 0;
}

OPAQUE void answer(void)
{
    EVENTS(1);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    char line[80];
    int poller = epoll_create1(0);

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama: fnstat is not an ancestor */
    if (epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &(struct epoll_event){.events = EPOLLIN}))
        abort();
    if (strcmp(mode, "catch") == 0)
        signal(SIGINT, on_interrupt);
    if (strcmp(mode, "busy") == 0) {
        pthread_t thread;
        pthread_barrier_init(&started, NULL, THREADS + 1);
        for (int i = 0; i < THREADS; i++)
            if (pthread_create(&thread, NULL, churn, NULL) != 0)
                abort();
        pthread_barrier_wait(&started);
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("pid=%d work=%p ready\n", getpid(), (void *)work);
    while (next_line(poller, line, sizeof(line))) {
        work(0);
        answer();
        printf("got %s: foreground=%d interrupts=%d.\n", line, tcgetpgrp(STDIN_FILENO) == getpgrp(),
               interrupts);
    }
    return 3;
}
