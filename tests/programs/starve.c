/* A library to preload in fnstat. It tells the tracer's own allocations apart by their callers, and
 * fails the first that comes by way number $STARVE. From then on the address space cannot grow, and
 * there is a file "starved". With $STARVE_FOR_GOOD at 1, not even what is unmapped comes back. */
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { CALLERS = 6, SLOTS = 1 << 16 };

void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static uintptr_t ways[SLOTS];
static long ways_left;
static int is_for_good;

static __attribute__((constructor)) void begin(void)
{
    void *callers[1];

    backtrace(callers, 1); /* the first loads a library */
    ways_left = atol(getenv("STARVE"));
    is_for_good = atoi(getenv("STARVE_FOR_GOOD"));
    unsetenv("LD_PRELOAD");
}

static int is_fnstats(void *caller)
{
    char name[16];
    Dl_info info;

    return prctl(PR_GET_NAME, name) == 0 && strcmp(name, "fn-tracer") == 0 &&
           dladdr(caller, &info) && !strstr(info.dli_fname, ".so");
}

static void limit_address_space(void)
{
    char pages[32] = "";
    int statm = open("/proc/self/statm", O_RDONLY);
    struct rlimit limit;

    if (read(statm, pages, sizeof pages - 1) <= 0 || getrlimit(RLIMIT_AS, &limit) != 0)
        abort();
    limit.rlim_cur = is_for_good ? 0 : atol(pages) * getpagesize();
    if (setrlimit(RLIMIT_AS, &limit) != 0 || close(statm) != 0)
        abort();
}

static int must_fail(void *caller)
{
    void *callers[CALLERS] = {0};
    uintptr_t way = 1;

    if (ways_left <= 0)
        return 0;
    backtrace(callers, CALLERS);
    for (int i = 0; i < CALLERS; i++)
        way = way * 1000003 + (uintptr_t)callers[i];

    size_t slot = way % SLOTS;
    while (ways[slot] && ways[slot] != way)
        slot = (slot + 1) % SLOTS;
    if (ways[slot])
        return 0;
    ways[slot] = way;
    if (!is_fnstats(caller) || --ways_left)
        return 0;
    close(creat("starved", 0600));
    limit_address_space();
    return 1;
}

void *calloc(size_t count, size_t size)
{
    return must_fail(__builtin_return_address(0)) ? NULL : __libc_calloc(count, size);
}

void *reallocarray(void *memory, size_t count, size_t size)
{
    return must_fail(__builtin_return_address(0)) ? NULL : __libc_realloc(memory, count * size);
}
