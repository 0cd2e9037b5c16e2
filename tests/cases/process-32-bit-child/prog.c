#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include "event.h"

enum { CANNOT_RUN_HERE = 77 };

OPAQUE int work(int n)
{
    EVENTS(n);
    return n * 3 + 1;
}

int main(void)
{
    int status;
    work(3);
    if (fork() == 0) {
        execl("./child", "child", NULL);
        _exit(CANNOT_RUN_HERE);
    }
    wait(&status);
    printf("parent %d %#x\n", work(3), status);
    return WEXITSTATUS(status) == CANNOT_RUN_HERE ? CANNOT_RUN_HERE : 0;
}
