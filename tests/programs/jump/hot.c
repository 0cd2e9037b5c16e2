/* A thread that enters regions often enough to read its own counters. Each call of touch() makes
 * page faults and one getppid, and so does the code between the calls. It prints what is expected.
 *   plain, thread, fork   5,000 calls of touch(), there; then 2,000 of nap(), of which 100 sleep
 *   phases                hot, then cold through many faults, then hot again */
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include "check.h"

enum { PAGE = 4096, PAGES = 2048, CALLS = 5000, NAPS = 2000, SLEEP_US = 1000, STREAK = 200 };

static volatile char *pages;
static long calls, faults;

OPAQUE void touch(volatile char *first, long count)
{
    for (long i = 0; i < count; i++)
        first[i * PAGE] = 1;
    EVENTS(1);
}

OPAQUE void nap(int sleeps)
{
    if (sleeps)
        usleep(SLEEP_US);
    __asm__ volatile("");
}

static struct rusage usage(void)
{
    struct rusage now;

    getrusage(RUSAGE_THREAD, &now);
    return now;
}

/* Returns whether the thread was stopped, which looks like two voluntary switches at least. */
static int touch_afresh(long count)
{
    madvise((void *)pages, (count + 1) * PAGE, MADV_DONTNEED);
    long switches = usage().ru_nvcsw;
    touch(pages, count);
    calls++;
    faults += count;
    pages[count * PAGE] = 1;
    EVENTS(1);
    return usage().ru_nvcsw - switches >= 2;
}

static void get_hot(void)
{
    for (long streak = 0, tries = 0; streak < STREAK; tries++) {
        streak = touch_afresh(1) ? 0 : streak + 1;
        CHECK(tries < CALLS);
    }
}

static void get_cold(void)
{
    for (long streak = 0, tries = 0; streak < 3; tries++) {
        streak = touch_afresh(PAGES - 1) ? streak + 1 : 0;
        CHECK(tries < CALLS);
    }
}

static void *touch_and_nap(void *unused)
{
    get_hot();
    while (calls < CALLS)
        touch_afresh(calls % 3);

    long preempted = usage().ru_nivcsw;
    for (int i = 0; i < NAPS; i++)
        nap(i % 20 == 0);
    printf("preempted=%ld ", usage().ru_nivcsw - preempted);
    return NULL;
}

int main(int argc, char **argv)
{
    int status = 0;

    pages = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)pages, PAGES * PAGE, MADV_NOHUGEPAGE);
    if (strcmp(argv[1], "fork") == 0) {
        get_hot();
        if (fork() > 0)
            return wait(&status) < 0 || status != 0;
    }
    if (strcmp(argv[1], "phases") == 0) {
        for (int i = 0; i < 2; i++) {
            get_hot();
            get_cold();
        }
        get_hot();
    } else if (strcmp(argv[1], "thread") == 0) {
        pthread_join(start_thread(touch_and_nap, NULL), NULL);
    } else {
        touch_and_nap(NULL);
    }
    printf("calls=%ld faults=%ld\n", calls, faults);
}
