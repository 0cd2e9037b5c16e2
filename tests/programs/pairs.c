/* `leaf` is called three times, on two threads, and faults 1, 2 and 4 times. The file `uid` gets the
 * user's id. With an argument, a child prints its pid and does so once `leaf` has been probed. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 7, PROBE_SIZE = 16, PATIENCE_SECONDS = 60 };
static char *memory;

__attribute__((noipa)) void leaf(volatile char *at, long pages)
{
    for (long page = 0; page < pages; page++)
        at[page * PAGE] = 1;
}

__attribute__((noipa)) void outer(long pages)
{
    leaf(memory + (pages - 1) * PAGE, pages);
    __asm__ volatile(""); /* no tail call */
}

static void *work(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    outer(4);
    return unused;
}

static void wait_for_probe(void)
{
    char unprobed[PROBE_SIZE];

    memcpy(unprobed, (void *)leaf, sizeof unprobed);
    if (fork() != 0)
        _exit(0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    alarm(PATIENCE_SECONDS);
    printf("%d\n", getpid());
    fclose(stdout);
    while (memcmp(unprobed, (void *)leaf, sizeof unprobed) == 0)
        usleep(1000);
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc > 1)
        wait_for_probe();
    memory = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, PAGES * PAGE, MADV_NOHUGEPAGE);
    outer(1);
    outer(2);
    if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL))
        return 1;

    FILE *file = fopen("uid", "w");
    return !file || fprintf(file, "%d\n", getuid()) < 0 || fclose(file);
}
