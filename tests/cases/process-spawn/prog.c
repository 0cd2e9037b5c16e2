/* libc starts these with every signal blocked, in shared memory, on a stack of their own. */
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include "event.h"

extern char **environ;

OPAQUE int work(int n)
{
    EVENTS(n);
    return n * 3 + 1;
}

static void print_mask(const char *who)
{
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("%s blocks SIGTRAP: %d\n", who, sigismember(&mask, SIGTRAP));
    fflush(stdout);
}

int main(int argc, char **argv)
{
    char *words[] = {argv[0], "child", NULL}, line[80];
    pid_t pid;
    int status;
    if (argc > 1) {
        int result = work(4);
        print_mask("child");
        return result;
    }
    work(2);
    if (posix_spawnp(&pid, argv[0], NULL, NULL, words, environ) != 0)
        return 1;
    waitpid(pid, &status, 0);
    printf("spawn %#x\n", status);
    printf("missing %d\n", posix_spawnp(&pid, "./missing", NULL, NULL, words, environ));
    printf("system %#x\n", system("./prog child"));
    FILE *child = popen("./prog child", "r");
    printf("popen %s", fgets(line, sizeof(line), child));
    printf("pclose %#x\n", pclose(child));
    work(2);
    print_mask("parent");
    return 0;
}
