/* Three threads in each of two processes call work() 10,000 times each. */
#include <sys/wait.h>
#include "check.h"

enum { THREADS = 3, CALLS = 10000 };

OPAQUE void work(void)
{
    EVENTS(1);
}

static void *call(void *unused)
{
    for (int i = 0; i < CALLS; i++)
        work();
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    pid_t child = fork();
    int status = 0;

    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(call, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return child > 0 && (wait(&status) < 0 || status != 0);
}
