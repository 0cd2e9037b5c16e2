/* surroundings show: prints what should be the same with fnstat and without.
 * surroundings open: opens files while 40 threads, one after another, get their counters mapped.
 * surroundings leak: prints how many mappings 300 such threads leave behind. */
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include "check.h"

enum { CALLS = 200 };

static volatile int is_over;

OPAQUE void work(void)
{
    EVENTS(1);
}

static void *get_hot(void *unused)
{
    for (int i = 0; i < CALLS; i++)
        work();
    return NULL;
}

static void run_threads(int count)
{
    for (int i = 0; i < count; i++)
        pthread_join(start_thread(get_hot, NULL), NULL);
}

static int lowest_free_descriptor(void)
{
    int fd = open("/dev/null", O_RDONLY);

    CHECK(close(fd) == 0);
    return fd;
}

static void *keep_opening(void *expected)
{
    while (!is_over)
        CHECK(lowest_free_descriptor() == (intptr_t)expected);
    return NULL;
}

static int count_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    int lines = 0;

    for (int c = 0; (c = getc(maps)) != EOF;)
        lines += c == '\n';
    fclose(maps);
    return lines;
}

static void show(char **argv)
{
    get_hot(NULL);
    printf("frame %p, arguments %p\n", __builtin_frame_address(0), (void *)argv);
    for (char **variable = environ; *variable; variable++)
        printf("%p %s\n", (void *)*variable, *variable);
    for (int fd = 0; fd < 4096; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("descriptor %d\n", fd);
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "show") == 0) {
        show(argv);
    } else if (strcmp(argv[1], "open") == 0) {
        pthread_t opener = start_thread(keep_opening, (void *)(intptr_t)lowest_free_descriptor());
        run_threads(40);
        is_over = 1;
        pthread_join(opener, NULL);
        CHECK(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
    } else {
        run_threads(10);
        int mappings = count_mappings();
        run_threads(290);
        printf("gained=%d\n", count_mappings() - mappings);
    }
}
