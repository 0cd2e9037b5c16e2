/* Programs whose size is an argument: `growth JOB COUNT [PATH]`. Each job times itself and prints
 * the nanoseconds. */
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

__attribute__((noinline)) void step(void)
{
    __asm__ volatile("nopl 0x100(%rax,%rax)");
}

static void reap(long count)
{
    for (int status = 0; count > 0; count--)
        if (wait(&status) < 0 || status != 0)
            errx(EXIT_FAILURE, "a child failed");
}

/* `path` is what their names start with. */
static void load_and_unload(long count, const char *path)
{
    void **libraries = calloc(count, sizeof *libraries);

    for (long i = 0; libraries && i < count; i++) {
        char name[4096];
        snprintf(name, sizeof name, "%s%ld.so", path, i);
        libraries[i] = dlopen(name, RTLD_NOW);
        if (!libraries[i])
            errx(EXIT_FAILURE, "%s", dlerror());
    }
    for (long i = 0; i < count; i++)
        if (!libraries || dlclose(libraries[i]) != 0)
            errx(EXIT_FAILURE, "cannot unload a library");
    free(libraries);
}

/* With a path, each child executes that. */
static void fork_in_turn(long count, const char *path)
{
    for (long i = 0; i < count; i++) {
        if (fork() == 0)
            _exit(path ? execl(path, path, "forks", "0", NULL) : EXIT_SUCCESS);
        reap(1);
    }
}

/* None ends until all have called step(). */
static void fork_at_once(long count, const char *path)
{
    int ready[2], released[2];
    char byte = 0;

    (void)path;
    if (pipe(ready) != 0 || pipe(released) != 0)
        err(EXIT_FAILURE, "pipe");
    for (long i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0) {
            close(released[1]);
            step();
            _exit(write(ready[1], &byte, 1) != 1 || read(released[0], &byte, 1) != 0);
        }
        if (child < 0 || read(ready[0], &byte, 1) != 1)
            err(EXIT_FAILURE, "cannot start a child");
    }
    close(released[1]);
    reap(count);
}

static void *step_in_thread(void *unused)
{
    step();
    return unused;
}

static void start_threads_in_turn(long count, const char *path)
{
    (void)path;
    for (pthread_t thread; count > 0; count--)
        if (pthread_create(&thread, NULL, step_in_thread, NULL) || pthread_join(thread, NULL))
            errx(EXIT_FAILURE, "cannot run a thread");
}

static void change_mask(long count, const char *path)
{
    sigset_t set;

    (void)path;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    for (long i = 0; i < count; i++)
        sigprocmask(i % 2 ? SIG_UNBLOCK : SIG_BLOCK, &set, NULL);
}

static void copy_memory(long count, const char *path)
{
    static void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    static char from[24], to[sizeof from];

    (void)path;
    for (long i = 0; i < count; i++)
        copy(to, from, sizeof from);
}

static void take_steps(long count, const char *path)
{
    (void)path;
    for (long i = 0; i < count; i++)
        step();
}

static uint64_t now_ns(void)
{
    struct timespec now;

    if (clock_gettime(CLOCK_MONOTONIC, &now) != 0)
        abort();
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long count, const char *path);
    } jobs[] = {
        {"libraries", load_and_unload}, {"forks", fork_in_turn},
        {"live", fork_at_once},         {"threads", start_threads_in_turn},
        {"masks", change_mask},         {"copies", copy_memory},
        {"steps", take_steps},
    };

    for (size_t i = 0; argc > 2 && i < sizeof jobs / sizeof jobs[0]; i++) {
        if (strcmp(argv[1], jobs[i].name) == 0) {
            long count = strtol(argv[2], NULL, 10);
            step();
            uint64_t began = now_ns();
            jobs[i].run(count, argv[3]);
            if (count)
                printf("%" PRIu64 "\n", now_ns() - began);
            return EXIT_SUCCESS;
        }
    }
    fputs("usage: growth JOB COUNT [PATH]\n", stderr);
    return EXIT_FAILURE;
}
