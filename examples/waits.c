/* Threads that spend the same stretch of time in different ways.
 *
 *     waits [SECONDS]     wall time; 1 by default
 *
 *     spinner      on a CPU, in `spin`
 *     sleeper      asleep, in `nap`
 *     writer       blocked on the disk, in `write_through`
 *     contender    two of them: one works in `hold_lock` while the other waits in `take_lock`
 *
 * The writer's file has no name and is in the current folder, which should be on a disk, not tmpfs.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "workload.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

enum { BURST = 500 * 1000, NAP_US = 10 * 1000, BLOCK_BYTES = 256 * 1024 };

static double deadline;
static int file;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void check(int number, const char *what)
{
    errno = number;
    if (number)
        err(1, "cannot %s", what);
}

/* Each checks its call's result, so that it stays on the stack while it waits. */

__attribute__((noinline)) void spin(void)
{
    BURN(BURST);
}

__attribute__((noinline)) void nap(void)
{
    if (usleep(NAP_US) != 0 && errno != EINTR)
        err(1, "cannot sleep");
}

__attribute__((noinline)) void write_through(void)
{
    static char block[BLOCK_BYTES];

    if (pwrite(file, block, sizeof block, 0) < 0 || fdatasync(file) != 0)
        err(1, "cannot write to the disk");
}

__attribute__((noinline)) void take_lock(void)
{
    check(pthread_mutex_lock(&lock), "take the lock");
}

__attribute__((noinline)) void hold_lock(void)
{
    BURN(BURST);
}

static void contend(void)
{
    take_lock();
    hold_lock();
    check(pthread_mutex_unlock(&lock), "release the lock");
}

static struct worker {
    const char *name;
    void (*step)(void);
    pthread_t thread;
} workers[] = {
    {"spinner", spin, 0},      {"sleeper", nap, 0},       {"writer", write_through, 0},
    {"contender", contend, 0}, {"contender", contend, 0},
};

static void *work(void *argument)
{
    const struct worker *worker = argument;

    check(pthread_setname_np(pthread_self(), worker->name), "name a thread");
    while (seconds_on(CLOCK_MONOTONIC) < deadline)
        worker->step();
    return NULL;
}

int main(int argc, char **argv)
{
    const size_t count = sizeof workers / sizeof workers[0];
    double seconds = seconds_argument(argc, argv);
    char name[] = "waits-XXXXXX";

    file = mkstemp(name);
    if (file < 0 || unlink(name) != 0)
        err(1, "cannot make a file in the current folder");
    deadline = seconds_on(CLOCK_MONOTONIC) + seconds;
    for (size_t i = 0; i < count; i++)
        check(pthread_create(&workers[i].thread, NULL, work, &workers[i]), "start a thread");
    for (size_t i = 0; i < count; i++)
        check(pthread_join(workers[i].thread, NULL), "wait for a thread");
    return 0;
}
