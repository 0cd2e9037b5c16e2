/* Prints what it has inherited, all of which a tracer might change without meaning to. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include "event.h"

OPAQUE void describe(void)
{
    sigset_t mask;
    cpu_set_t processors;
    struct rlimit limit;

    sigprocmask(SIG_BLOCK, NULL, &mask);
    for (int sig = 1; sig <= SIGSYS; sig++) {
        struct sigaction action;
        sigaction(sig, NULL, &action);
        if (action.sa_handler == SIG_IGN)
            printf("ignores %d\n", sig);
        if (sigismember(&mask, sig))
            printf("blocks %d\n", sig);
    }
    for (int fd = 0; fd < 256; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("descriptor %d\n", fd);
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
    sched_getaffinity(0, sizeof(processors), &processors);
    getrlimit(RLIMIT_NOFILE, &limit);
    printf("processors %d, files %ld, umask %o, personality %x, nice %d\n", CPU_COUNT(&processors),
           (long)limit.rlim_cur, umask(0), personality(0xffffffff), getpriority(PRIO_PROCESS, 0));
}

int main(void)
{
    describe();
    return 0;
}
