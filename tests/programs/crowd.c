/* A thousand threads are inside meet() at once. Then it prints its descriptor limit. */
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include "event.h"

enum { THREADS = 1000 };

static pthread_barrier_t everyone;

OPAQUE void *meet(void *arg)
{
    EVENTS(1);
    pthread_barrier_wait(&everyone);
    EVENTS(2);
    return arg;
}

int main(void)
{
    static pthread_t threads[THREADS];
    pthread_attr_t small_stack;
    struct rlimit limit;

    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 1 << 16);
    pthread_barrier_init(&everyone, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], &small_stack, meet, NULL) != 0)
            return 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    getrlimit(RLIMIT_NOFILE, &limit);
    printf("%ld\n", (long)limit.rlim_cur);
    return 0;
}
