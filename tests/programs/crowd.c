/* A thousand threads, or as many as the argument says, are inside meet() at once. Then it prints
 * its descriptor limit. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include "event.h"

static pthread_barrier_t everyone;

OPAQUE void *meet(void *arg)
{
    EVENTS(1);
    pthread_barrier_wait(&everyone);
    EVENTS(2);
    return arg;
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? atoi(argv[1]) : 1000;
    pthread_t threads[count];
    pthread_attr_t small_stack;
    struct rlimit limit;

    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 1 << 16);
    pthread_barrier_init(&everyone, NULL, count);
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], &small_stack, meet, NULL) != 0)
            return 1;
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    getrlimit(RLIMIT_NOFILE, &limit);
    printf("%ld\n", (long)limit.rlim_cur);
    return 0;
}
