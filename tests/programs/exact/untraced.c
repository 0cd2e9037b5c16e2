/* untraced [shared]: starts a child with CLONE_UNTRACED, which calls triangle() as its parent has.
 * With an argument the two share their memory. The status is the child's, which is 7. */
#include "event.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

unsigned long triangle(unsigned long n);

static char stack[1 << 16];

static int child(void *unused)
{
    (void)unused;
    munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
    return triangle(1000) == 500500 ? 7 : 1;
}

int main(int argc, char **argv)
{
    int status = 0;

    (void)argv;
    triangle(1000);
    waitpid(clone(child, stack + sizeof(stack), CLONE_UNTRACED | SIGCHLD | (argc > 1 ? CLONE_VM : 0),
                  NULL),
            &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
