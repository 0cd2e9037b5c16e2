/* Time that a thread spends off the CPU while fnstat is at work.
 *   delays tracer N  spin() is called N times, and then held() raises a signal while its tracer is
 *                    stopped, for a fifth of a second
 *   delays rival     spin() is called over and over, on one CPU with a thread that keeps waking */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#include "event.h"

enum { HELD_US = 200000, SPINS = 200000, TURNS = 1000 };

static sem_t is_ready, has_stopped_tracer;

static void *free_tracer(void *arg)
{
    sem_post(&is_ready);
    sem_wait(&has_stopped_tracer);
    usleep(HELD_US);
    kill(getppid(), SIGCONT);
    return arg;
}

OPAQUE void held(void)
{
    if (kill(getppid(), SIGSTOP) || sem_post(&has_stopped_tracer) || kill(getpid(), SIGURG))
        abort();
}

static void *keep_waking(void *arg)
{
    prctl(PR_SET_TIMERSLACK, 1);
    sem_post(&is_ready);
    for (;;)
        usleep(20);
    return arg;
}

OPAQUE void spin(void)
{
    for (volatile int i = 0; i < TURNS; i++)
        continue;
}

int main(int argc, char **argv)
{
    int has_rival = argc == 2 && strcmp(argv[1], "rival") == 0;
    pthread_t thread;
    cpu_set_t one = {0};

    CPU_SET(sched_getcpu(), &one);
    if (sem_init(&is_ready, 0, 0) || sem_init(&has_stopped_tracer, 0, 0) ||
        (has_rival && sched_setaffinity(0, sizeof one, &one)) ||
        pthread_create(&thread, NULL, has_rival ? keep_waking : free_tracer, NULL) ||
        sem_wait(&is_ready))
        return EXIT_FAILURE;
    for (int i = 0; argc == 3 && i < atoi(argv[2]); i++)
        spin();
    if (!has_rival)
        held();
    for (int i = 0; has_rival && i < SPINS; i++)
        spin();
    return 0;
}
