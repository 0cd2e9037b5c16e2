#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include "event.h"

static volatile int traps;

OPAQUE int work(int n)
{
    EVENTS(n);
    return n * 3 + 1;
}

static void on_trap(int sig)
{
    traps += sig == SIGTRAP;
}

static long blocks_trap(void)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, SIGTRAP);
}

static void *run(void *arg)
{
    (void)arg;
    work(3);
    work(3);
    return (void *)blocks_trap();
}

int main(void)
{
    pthread_t threads[4];
    pthread_attr_t blocking;
    sigset_t all, before;
    signal(SIGTRAP, on_trap);
    sigfillset(&all);
    pthread_attr_init(&blocking);
    pthread_attr_setsigmask_np(&blocking, &all);

    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_create(&threads[0], NULL, run, NULL);
    pthread_create(&threads[1], NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_create(&threads[2], &blocking, run, NULL);
    pthread_create(&threads[3], &blocking, run, NULL);
    for (int i = 0; i < 4; i++) {
        void *blocked;
        pthread_join(threads[i], &blocked);
        printf("thread %d: blocked %ld\n", i, (long)blocked);
    }
    work(2);
    raise(SIGTRAP);
    printf("main: blocked %ld, traps %d\n", blocks_trap(), traps);
    return 0;
}
