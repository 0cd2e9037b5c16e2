/* Ends while other threads are starting threads, so that some are killed at their first stop. */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static sem_t births;

__attribute__((noipa)) void work(void)
{
}

static void *newborn(void *unused)
{
    sem_post(&births);
    return unused;
}

static void *parent(void *unused)
{
    for (pthread_t thread;;)
        if (pthread_create(&thread, NULL, newborn, NULL) == 0)
            pthread_detach(thread);
    return unused;
}

int main(void)
{
    pthread_t thread;

    sem_init(&births, 0, 0);
    work();
    for (int i = 0; i < 2; i++)
        pthread_create(&thread, NULL, parent, NULL);
    for (int i = 0; i < 4; i++)
        sem_wait(&births);
    _exit(0);
}
