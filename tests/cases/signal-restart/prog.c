/* Each restart moves the PC back to the range's first instruction, and is not a new call.
 * SIGUSR1 runs a handler first. SIGWINCH has none, and interrupts the call only under a tracer. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include "event.h"

long raw_read(int fd, char *into, long size);

static int ends[2];
static pthread_t reader;
static sem_t handled;

static void on_signal(int sig)
{
    (void)sig;
    EVENTS(2);
    sem_post(&handled);
}

static void wait_until_reader_blocks(void)
{
    for (char call[8] = ""; strncmp(call, "0 ", 2) != 0; usleep(200)) {
        FILE *file = fopen("/proc/self/syscall", "r");
        if (!file || !fgets(call, sizeof(call), file))
            _exit(77);
        fclose(file);
    }
}

static void *pester(void *arg)
{
    for (int i = 0; i < 3; i++) {
        wait_until_reader_blocks();
        pthread_kill(reader, SIGWINCH);
        wait_until_reader_blocks();
        pthread_kill(reader, SIGUSR1);
        sem_wait(&handled);
    }
    wait_until_reader_blocks();
    return write(ends[1], "x", 1) == 1 ? arg : NULL;
}

int main(void)
{
    pthread_t thread;
    char byte = '?';
    if (pipe(ends) != 0)
        return 1;
    sem_init(&handled, 0, 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    reader = pthread_self();
    pthread_create(&thread, NULL, pester, NULL);
    long count = raw_read(ends[0], &byte, 1);
    pthread_join(thread, NULL);
    printf("%ld %c\n", count, byte);
    return 0;
}
