/* The least that a tracer can do at a breakpoint: wait, get the registers, continue. */
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(EXIT_FAILURE, "usage: floor PROGRAM [ARG...]");
    pid_t child = fork();
    if (child < 0)
        err(EXIT_FAILURE, "fork");
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execvp(argv[1], argv + 1);
        err(EXIT_FAILURE, "cannot trace %s", argv[1]);
    }
    for (;;) {
        struct user_regs_struct registers;
        int status = 0;
        if (waitpid(child, &status, 0) != child)
            err(EXIT_FAILURE, "waitpid");
        if (!WIFSTOPPED(status))
            return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
        long passed_on = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
        if (ptrace(PTRACE_GETREGS, child, NULL, &registers) != 0 ||
            ptrace(PTRACE_CONT, child, NULL, (void *)passed_on) != 0)
            err(EXIT_FAILURE, "ptrace");
    }
}
