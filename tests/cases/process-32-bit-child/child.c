#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noipa)) int work(int n)
{
    return n + sizeof(long);
}

int main(void)
{
    int status;
    if (fork() == 0)
        _exit(work(1));
    wait(&status);
    printf("child %d %#x\n", work(2), status);
    return 5;
}
