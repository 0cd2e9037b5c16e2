/* The parent must still be measured after each child has let go of the memory that they shared. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include "event.h"

OPAQUE int work(int n)
{
    EVENTS(n);
    return n * 3 + 1;
}

OPAQUE int launch(const char *program)
{
    int status;
    EVENTS(1);
    pid_t pid = vfork();
    if (pid == 0) {
        int result = work(3);
        if (program)
            execl(program, program, "child", NULL);
        _exit(result);
    }
    EVENTS(2);
    waitpid(pid, &status, 0);
    return status;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return work(4);
    for (int i = 0; i < 4; i++) {
        int status = launch(i % 2 ? argv[0] : NULL);
        printf("%#x %d\n", status, work(2));
    }
    return 0;
}
