/* Traces a child that calls work(), in the way that argv[1] names: the child of a "fork" or a
 * "vfork" asks for it, or it is taken with "seize". It calls work() once before and once after.
 * With a second argument it uses syscall(2). */
#include "event.h"
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int uses_syscall;

OPAQUE void work(void)
{
    EVENTS(1);
}

OPAQUE long trace(int request, pid_t pid)
{
    return uses_syscall ? syscall(SYS_ptrace, request, pid, 0, 0) : ptrace(request, pid, 0, 0);
}

int main(int argc, char **argv)
{
    int seizes = argc > 1 && strcmp(argv[1], "seize") == 0, go[2], status = 0;
    char byte = 0;

    if (argc == 1) {
        work();
        return raise(SIGUSR1);
    }
    uses_syscall = argc > 2;
    work();
    if (pipe(go))
        return 1;

    pid_t child = strcmp(argv[1], "vfork") == 0 ? vfork() : fork();
    if (child == 0) {
        if (seizes ? read(go[0], &byte, 1) == 1 : trace(PTRACE_TRACEME, 0) == 0)
            execl(argv[0], argv[0], NULL);
        _exit(2);
    }
    if (seizes && (trace(PTRACE_SEIZE, child) || write(go[1], "", 1) != 1))
        return kill(child, SIGKILL), 3;
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
        if (WSTOPSIG(status) == SIGUSR1)
            puts("saw its signal");
        trace(PTRACE_CONT, child);
    }
    work();
    return status != 0;
}
