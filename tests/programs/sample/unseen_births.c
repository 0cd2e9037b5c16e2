/* Stops its parent and fills one CPU's ring. There it starts 20 threads, which end on another CPU
 * long before a sample is due. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static cpu_set_t elsewhere;

static void *moves(void *unused)
{
    if (sched_setaffinity(0, sizeof elsewhere, &elsewhere))
        abort();
    return unused;
}

int main(void)
{
    int cpu = sched_getcpu();
    cpu_set_t here;
    pthread_t thread;

    CPU_ZERO(&here);
    CPU_SET(cpu, &here);
    if (sched_getaffinity(0, sizeof elsewhere, &elsewhere) || sched_setaffinity(0, sizeof here, &here))
        abort();
    CPU_CLR(cpu, &elsewhere);
    kill(getppid(), SIGSTOP);
    for (int i = 0; i < 100000; i++)
        prctl(PR_SET_NAME, "filler");
    for (int i = 0; i < 20; i++)
        if (pthread_create(&thread, NULL, moves, NULL) || pthread_join(thread, NULL))
            abort();
    kill(getppid(), SIGCONT);
    return 0;
}
