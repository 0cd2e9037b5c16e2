#include <pthread.h>
#include <stdio.h>
#include "event.h"

enum { BATCHES = 300, AT_ONCE = 10 };

OPAQUE int work(int n)
{
    EVENTS(n);
    return n * 3 + 1;
}

static void *run(void *arg)
{
    (void)arg;
    EVENTS(1);
    return (void *)(long)work(2);
}

int main(void)
{
    long sum = 0;
    for (int batch = 0; batch < BATCHES; batch++) {
        pthread_t threads[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++)
            if (pthread_create(&threads[i], NULL, run, NULL) != 0)
                return 1;
        for (int i = 0; i < AT_ONCE; i++) {
            void *result;
            pthread_join(threads[i], &result);
            sum += (long)result;
        }
    }
    printf("%ld\n", sum);
    return 0;
}
