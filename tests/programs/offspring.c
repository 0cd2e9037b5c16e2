/* Calls that start threads and processes. The comments give each one's events with --inherit. */
#include "event.h"
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdint.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

OPAQUE void step(void) { EVENTS(1); }

/* 50, of which 40 are in step(). */
static void *worker(void *unused)
{
    EVENTS(10);
    for (int i = 0; i < 40; i++)
        step();
    return unused;
}

/* 3 + 4 * 50 */
OPAQUE void in_parallel(void)
{
    pthread_t threads[4];

    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, worker, NULL);
    EVENTS(3);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

/* 1 in each of 2^depth - 1 calls, half of them in threads of their own. */
OPAQUE void *divide(void *depth)
{
    pthread_t thread;

    EVENTS(1);
    if ((intptr_t)depth > 1) {
        pthread_create(&thread, NULL, divide, (char *)depth - 1);
        divide((char *)depth - 1);
        pthread_join(thread, NULL);
    }
    return NULL;
}

/* 5 in a child, which then becomes a program that makes 203; and 203 in a second such program. */
OPAQUE void run_programs(char *self)
{
    char *argv[] = {self, "threads", NULL};
    pid_t pid = fork();

    if (pid == 0) {
        EVENTS(5);
        execv(self, argv);
    }
    waitpid(pid, NULL, 0);
    posix_spawn(&pid, self, NULL, NULL, argv, environ);
    waitpid(pid, NULL, 0);
}

static sem_t has_worked, may_go_on;
static volatile int spins, is_released;
static pthread_t helper;

/* 50 for each of three turns. Between them it sleeps, or else spins. */
static void *help(void *unused)
{
    for (int turn = 1; turn <= 3; turn++) {
        worker(NULL);
        sem_post(&has_worked);
        while (spins && is_released < turn)
            continue;
        sem_wait(&may_go_on);
    }
    return unused;
}

static void release(void)
{
    is_released++;
    sem_post(&may_go_on);
}

/* The helper's first turn: 50. */
OPAQUE void start_helper(void)
{
    pthread_create(&helper, NULL, help, NULL);
    sem_wait(&has_worked);
}

/* Its first two: 100. */
OPAQUE void use_helper(void)
{
    start_helper();
    release();
    sem_wait(&has_worked);
}

/* The helper's first turn in the first call, and none of its turns in the other two. */
OPAQUE void use_pool(int turn)
{
    if (turn == 0)
        pthread_create(&helper, NULL, help, NULL);
    else
        release();
    sem_wait(&has_worked);
}

int main(int argc, char **argv)
{
    (void)argc;
    if (strcmp(argv[1], "threads") == 0)
        in_parallel();
    for (int i = 0; strcmp(argv[1], "repeats") == 0 && i < 30; i++) {
        in_parallel();
        EVENTS(7);
    }
    if (strcmp(argv[1], "divides") == 0)
        divide((void *)5);
    if (strcmp(argv[1], "programs") == 0)
        run_programs(argv[0]);
    for (int turn = 0; strcmp(argv[1], "pool") == 0 && turn < 3; turn++)
        use_pool(turn);
    spins = strcmp(argv[1], "spins") == 0;
    if (spins || strcmp(argv[1], "sleeps") == 0) {
        use_helper();
        release();
        release();
        pthread_join(helper, NULL);
    }
    return 0;
}
