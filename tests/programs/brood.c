/* Forks for each "f" of its input, and for each "q" by a bare system call, which meets no hook.
 * The children call work() when the input has ended. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include "event.h"

OPAQUE long work(long x)
{
    return x * 3 + 1;
}

static long fork_quietly(void)
{
    long result = SYS_fork;

    __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
    return result;
}

int main(void)
{
    int gate[2], status = 0, well = 0;
    char order = 0;

    if (pipe(gate) != 0)
        abort();
    dprintf(STDOUT_FILENO, "pid=%d work=%p ready\n", getpid(), (void *)work);
    while (read(STDIN_FILENO, &order, 1) == 1) {
        if (order == '?') {
            dprintf(STDOUT_FILENO, "the parent waits\n");
        } else if ((order == 'q' ? fork_quietly() : fork()) == 0) {
            prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama */
            close(gate[1]);
            if (order == 'f')
                dprintf(STDOUT_FILENO, "a child waits\n");
            _exit(read(gate[0], &order, 1) == 0 && work(2) == 7 ? 0 : 1);
        }
    }
    close(gate[1]);
    while (wait(&status) > 0)
        well += status == 0;
    dprintf(STDOUT_FILENO, "%d children ended well\n", well);
    return 0;
}
