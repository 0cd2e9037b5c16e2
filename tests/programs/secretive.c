/* Makes itself undumpable, or with "setuid" another user, and then calls work() 40 times in each
 * of: itself, a thread, a child and a grandchild. It also loads plugin.so and calls that once, and
 * has a child execute this program again, which calls work() once. */
#include "event.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

OPAQUE void work(void)
{
    EVENTS(1);
}

static void *work_in_secret(void *unused)
{
    for (int i = 0; i < 40; i++)
        work();
    if (prctl(PR_GET_DUMPABLE) == 1)
        abort();
    return unused;
}

static void reap(void)
{
    int status = -1;

    if (wait(&status) < 0 || status)
        abort();
}

static void fork_twice(int depth)
{
    if (fork() == 0) {
        work_in_secret(NULL);
        if (depth)
            fork_twice(depth - 1);
        _exit(0);
    }
    reap();
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc > 1 && strcmp(argv[1], "again") == 0) {
        work();
        return 0;
    }
    if (argc > 1 ? setuid(1) : prctl(PR_SET_DUMPABLE, 0))
        return 1;
    fork_twice(1);
    if (argc == 1) {
        pthread_create(&thread, NULL, work_in_secret, NULL);
        pthread_join(thread, NULL);
        ((int (*)(int))dlsym(dlopen("./plugin.so", RTLD_NOW), "plugin_work"))(0);
        if (fork() == 0)
            execl(argv[0], argv[0], "again", NULL);
        reap();
        work_in_secret(NULL);
    }
    puts("done");
    return 0;
}
