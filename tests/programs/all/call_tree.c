/* A known call tree. `root` makes 1 + 2 * (2 + 3) + (4 + 3) + 3 = 21 events. */
#include "event.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NO_TAIL_CALL() __asm__ volatile("")

OPAQUE void leaf(void)
{
    EVENTS(3);
}
void leaf_by_another_name(void) __attribute__((alias("leaf")));

OPAQUE void branch(void)
{
    EVENTS(2);
    leaf_by_another_name();
    NO_TAIL_CALL();
}

OPAQUE void walk(int depth)
{
    EVENTS(1);
    if (depth > 1)
        walk(depth - 1);
    else
        leaf();
    NO_TAIL_CALL();
}

OPAQUE void *root(void *unused)
{
    EVENTS(1);
    branch();
    branch();
    walk(4);
    leaf();
    return unused;
}

OPAQUE void idle(void)
{
    EVENTS(100);
}

static jmp_buf way_back;

OPAQUE void leap(void)
{
    longjmp(way_back, 1);
}

OPAQUE void crash(void)
{
    abort();
}

OPAQUE void linger(void)
{
    puts("ready");
    fflush(stdout);
    pause();
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    pthread_t threads[2];
    int thread_count = strcmp(mode, "threads") == 0 ? 2 : 0;

    for (int i = 0; i < thread_count; i++)
        if (pthread_create(&threads[i], NULL, root, NULL) != 0)
            return 1;
    root(NULL);
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);

    if (strcmp(mode, "crash") == 0) {
        if (!setjmp(way_back))
            leap();
        crash();
    }
    if (strcmp(mode, "linger") == 0)
        linger();
    for (int i = 0; strcmp(mode, "many") == 0 && i < 5000; i++)
        leaf();
    return 0;
}
