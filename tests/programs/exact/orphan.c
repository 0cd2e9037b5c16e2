/* work() waits for a word of input, and then does for the first time what that says: a direct
 * "call", one through a "pointer", or a "fork". Each comes to 42, which is printed. */
#include "event.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

OPAQUE int add(int a, int b, int c, int d)
{
    return a + b + c + d;
}

static int (*volatile pointer)(int, int, int, int) = add;

INLINED long bare_fork(void)
{
    long result = SYS_fork;

    __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
    return result;
}

OPAQUE int work(void)
{
    char word[16] = "";
    int status = 0;

    if (read(STDIN_FILENO, word, sizeof(word)) <= 0)
        abort();
    if (word[0] == 'c')
        return add(1, 2, 3, 35) + 1;
    if (word[0] == 'p')
        return pointer(1, 2, 3, 35) + 1;
    if (bare_fork() == 0)
        _exit(pointer(1, 2, 3, 36));
    wait(&status);
    return WEXITSTATUS(status);
}

int main(void)
{
    dprintf(STDOUT_FILENO, "pid=%d work=%p ready\n", getpid(), (void *)work);
    dprintf(STDOUT_FILENO, "ended with %d\n", work());
    return 0;
}
