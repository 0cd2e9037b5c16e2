/* killed kill|exit|exec: ends while three threads spin in probes. Prints how many calls of tiny()
 * they had made for certain. */
#include <semaphore.h>
#include "check.h"

enum { THREADS = 3, CALLS = 20000 };

static sem_t progress;

OPAQUE long tiny(long x)
{
    return 3 * x + 1;
}

static void *spin(void *unused)
{
    for (long i = 1;; i++) {
        tiny(i);
        if (i == CALLS)
            sem_post(&progress);
    }
}

int main(int argc, char **argv)
{
    sem_init(&progress, 0, 0);
    for (int i = 0; i < THREADS; i++)
        start_thread(spin, NULL);
    for (int i = 0; i < THREADS; i++)
        while (sem_wait(&progress) != 0)
            continue;
    dprintf(STDOUT_FILENO, "least=%d\n", THREADS * CALLS);
    if (strcmp(argv[1], "kill") == 0)
        kill(getpid(), SIGKILL);
    if (strcmp(argv[1], "exec") == 0)
        execlp("true", "true", NULL);
}
