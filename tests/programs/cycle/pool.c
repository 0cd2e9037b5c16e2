/* Starts a thread only if it has a second CPU, as OpenMP does. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>

static void *help(void *nothing)
{
    return nothing;
}

int main(void)
{
    cpu_set_t allowed;
    pthread_t thread;

    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) == 1)
        return 0;
    return pthread_create(&thread, NULL, help, NULL) || pthread_join(thread, NULL);
}
