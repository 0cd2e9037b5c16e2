/* What the benchmarks measure: `workload JOB COUNT [NANOSECONDS]`. Each job times itself and prints
 * the nanoseconds, which leaves start-up out. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static uint64_t now_ns(void)
{
    struct timespec now;

    if (clock_gettime(CLOCK_MONOTONIC, &now) != 0)
        abort();
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* A lone `ret` would be entered and left at one stop, which flatters the tracer. */
__attribute__((noinline)) void empty(void)
{
    __asm__ volatile("nop");
}

/* About 2 ns, and long enough for uftrace to patch. */
__attribute__((noinline)) uint64_t tiny(uint64_t x)
{
    __asm__ volatile("");
    return (x ^ x >> 7) * 6364136223846793005 + 1;
}

/* Returns how long it really took. */
__attribute__((noinline)) uint64_t spin(uint64_t length_ns)
{
    uint64_t began = now_ns();
    uint64_t spent = 0;

    while (spent < length_ns)
        spent = now_ns() - began;
    return spent;
}

static uint64_t make_calls(uint64_t count, uint64_t length_ns)
{
    uint64_t began = now_ns();

    (void)length_ns;
    for (uint64_t i = 0; i < count; i++)
        empty();
    return now_ns() - began;
}

static uint64_t make_tiny_calls(uint64_t count, uint64_t length_ns)
{
    uint64_t began = now_ns();
    uint64_t state = 1;

    (void)length_ns;
    for (uint64_t i = 0; i < count; i++)
        state = tiny(state);
    __asm__ volatile("" : : "r"(state));
    return now_ns() - began;
}

static void *call_in_thread(void *count)
{
    return (void *)make_tiny_calls((uint64_t)count, 0);
}

/* Each of two threads makes all the calls. Returns the mean of their times. */
static uint64_t make_calls_in_pair(uint64_t count, uint64_t length_ns)
{
    pthread_t other;
    void *others_time = NULL;

    if (pthread_create(&other, NULL, call_in_thread, (void *)count) != 0)
        abort();
    uint64_t own_time = make_tiny_calls(count, length_ns);
    if (pthread_join(other, &others_time) != 0)
        abort();
    return (own_time + (uint64_t)others_time) / 2;
}

/* `count` times, one call and then 4,096 page faults. */
static uint64_t make_faults(uint64_t count, uint64_t length_ns)
{
    enum { PAGE = 4096, BYTES = 4096 * PAGE };
    char *pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint64_t began = now_ns();

    (void)length_ns;
    if (pages == MAP_FAILED)
        abort();
    (void)madvise(pages, BYTES, MADV_NOHUGEPAGE); /* refused where there are none */
    for (uint64_t i = 0; i < count; i++) {
        empty();
        for (size_t at = 0; at < BYTES; at += PAGE)
            pages[at] = 1;
        if (madvise(pages, BYTES, MADV_DONTNEED) != 0)
            abort();
    }
    return now_ns() - began;
}

/* Two for each of `count` calls, as an entry and a return would need. */
static uint64_t make_stops(uint64_t count, uint64_t length_ns)
{
    uint64_t began = now_ns();

    (void)length_ns;
    for (uint64_t i = 0; i < count; i++)
        __asm__ volatile("int3; int3");
    return now_ns() - began;
}

static uint64_t make_spins(uint64_t count, uint64_t length_ns)
{
    uint64_t spent = 0;

    for (uint64_t i = 0; i < count; i++)
        spent += spin(length_ns);
    return spent;
}

/* Arithmetic and system calls, after the region has been entered and left. */
static uint64_t work_outside(uint64_t count, uint64_t length_ns)
{
    volatile uint64_t state = 1;

    (void)length_ns;
    empty();
    uint64_t began = now_ns();
    for (uint64_t i = 0; i < count; i++) {
        for (int step = 0; step < 100; step++)
            state = state * 6364136223846793005 + 1;
        state += getppid();
    }
    return now_ns() - began;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        uint64_t (*run)(uint64_t count, uint64_t length_ns);
    } jobs[] = {
        {"calls", make_calls},     {"tiny", make_tiny_calls}, {"pair", make_calls_in_pair},
        {"faults", make_faults},   {"stops", make_stops},     {"spins", make_spins},
        {"outside", work_outside},
    };

    for (size_t i = 0; argc > 2 && i < sizeof(jobs) / sizeof(jobs[0]); i++) {
        if (strcmp(argv[1], jobs[i].name) == 0) {
            uint64_t length_ns = argc > 3 ? strtoull(argv[3], NULL, 10) : 0;
            printf("%" PRIu64 "\n", jobs[i].run(strtoull(argv[2], NULL, 10), length_ns));
            return EXIT_SUCCESS;
        }
    }
    fputs("usage: workload JOB COUNT [NANOSECONDS]\n", stderr);
    return EXIT_FAILURE;
}
