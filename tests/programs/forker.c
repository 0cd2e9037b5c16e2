/* Forks when it gets a line. The child calls work() five times, and says so. With an argument, a
 * second thread does that, while a third is all the time in the midst of a vfork. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include "event.h"

static volatile int has_vforked;

OPAQUE long work(long x)
{
    EVENTS(2);
    return x + 1;
}

static void *stay_in_vfork(void *arg)
{
    if (vfork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        has_vforked = 1;
        for (;;)
            pause();
    }
    return arg;
}

static void *fork_on_a_line(void *beside_vfork)
{
    pthread_t thread;
    long calls = 0;
    char line[80];

    if (beside_vfork && pthread_create(&thread, NULL, stay_in_vfork, NULL) != 0)
        exit(1);
    while (beside_vfork && !has_vforked)
        usleep(1000);
    dprintf(STDOUT_FILENO, "pid=%d work=%p ready\n", gettid(), (void *)work);
    if (read(STDIN_FILENO, line, sizeof(line)) <= 0)
        exit(1);
    /* libc's fork may change the signal mask first, which would be a stop. */
    if (syscall(SYS_fork) != 0)
        exit(wait(NULL) < 0);
    while (calls < 5)
        calls = work(calls);
    dprintf(STDOUT_FILENO, "the child made %ld calls\n", calls);
    _exit(0);
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc == 1)
        fork_on_a_line(NULL);
    return pthread_create(&thread, NULL, fork_on_a_line, argv) || pthread_join(thread, NULL);
}
