/* Each function faults in a known number of fresh pages.
 *
 *   pages            `light` once (3 faults); `heavy` three times (10, 30, 20); then `outer`,
 *                    which has 5 of its own and calls `inner` (7)
 *   pages threads    `heavy` in two named threads (40, and 10 + 15)
 *   pages exit       `quit` (4), which exits with status 3
 *   pages crash      the same, but it aborts
 *   pages jump       `leap` twice (2 each), which leaves by longjmp
 *   pages forever    `light` until it is killed, after printing a line
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MEASURED __attribute__((noinline))

enum { PAGE = 4096, MOST_PAGES = 64 };

static jmp_buf landing;

static char *fresh(void)
{
    char *pages =
        mmap(NULL, MOST_PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (pages == MAP_FAILED)
        abort();
    (void)madvise(pages, MOST_PAGES * PAGE, MADV_NOHUGEPAGE); /* fails only where there are none */
    return pages;
}

static void touch(volatile char *pages, int count)
{
    for (int page = 0; page < count; page++)
        pages[page * PAGE] = 1;
}

MEASURED void light(char *pages)
{
    touch(pages, 3);
}

MEASURED void heavy(char *pages, int count)
{
    touch(pages, count);
}

MEASURED void inner(char *pages)
{
    touch(pages, 7);
}

MEASURED void outer(char *own, char *inners)
{
    touch(own, 5);
    inner(inners);
}

MEASURED void idle(void)
{
    puts("never called");
}

MEASURED void quit(char *pages, int crash)
{
    touch(pages, 4);
    if (crash)
        abort();
    _exit(3);
}

MEASURED void leap(char *pages)
{
    touch(pages, 2);
    longjmp(landing, 1);
}

static void *work(void *name)
{
    pthread_setname_np(pthread_self(), name);
    touch(__builtin_alloca(4 * PAGE), 4); /* so that the stack does not fault in a region */
    if (strcmp(name, "once") == 0) {
        heavy(fresh(), 40);
    } else {
        heavy(fresh(), 10);
        heavy(fresh(), 15);
    }
    return NULL;
}

static void in_thread(char *name)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, work, name) != 0 || pthread_join(thread, NULL) != 0)
        abort();
}

static void forever(void)
{
    char *pages = fresh();

    puts("running");
    fflush(stdout);
    for (;;)
        light(pages);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";

    if (strcmp(mode, "threads") == 0) {
        in_thread("once");
        in_thread("twice\033[2J");
    } else if (strcmp(mode, "exit") == 0 || strcmp(mode, "crash") == 0) {
        quit(fresh(), *mode == 'c');
    } else if (strcmp(mode, "jump") == 0) {
        for (volatile int i = 0; i < 2; i++)
            if (!setjmp(landing))
                leap(fresh());
    } else if (strcmp(mode, "forever") == 0) {
        forever();
    } else {
        light(fresh()); /* first call */
        heavy(fresh(), 10);
        heavy(fresh(), 30);
        heavy(fresh(), 20);
        outer(fresh(), fresh()); /* last call */
        puts("done");
    }
    return 0;
}
