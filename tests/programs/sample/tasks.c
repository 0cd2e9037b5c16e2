/* Threads and processes that do known things; the argument picks which. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include "burn.h"

enum { PAGE = 4096, CROWD = 500 };
static pthread_barrier_t barrier;
static char *self;

OPAQUE void touch(long pages)
{
    volatile char *memory = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, pages * PAGE, MADV_NOHUGEPAGE);
    for (long page = 0; page < pages; page++)
        memory[page * PAGE] = 1;
}

OPAQUE void in_thread(void) { BURN(50); }
OPAQUE void in_child(void) { BURN(50); }
OPAQUE void after_exec(void) { BURN(50); }
OPAQUE void doze(long ms) { usleep(ms * 1000); STAY(); }

static void *toucher(void *pages)
{
    char name[16];
    sprintf(name, "touch-%ld", (long)pages);
    pthread_setname_np(pthread_self(), name);
    touch((long)pages);
    pthread_barrier_wait(&barrier); /* or one might end before the next has been started */
    in_thread();
    return NULL;
}

static void *member(void *unused)
{
    pthread_barrier_wait(&barrier);
    BURN(3);
    return unused;
}

static void *rests(void *unused)
{
    return unused;
}

static void *execs(void *unused)
{
    execl(self, self, "execed", NULL);
    return unused;
}

static void *outlives(void *main_thread)
{
    pthread_join(*(pthread_t *)main_thread, NULL);
    in_thread();
    return NULL;
}

static void start_and_join(void *(*work)(void *), long count, long step)
{
    static pthread_t threads[CROWD];
    pthread_barrier_init(&barrier, NULL, count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, (void *)((i + 1) * step)))
            abort();
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    static pthread_t main_thread, other;
    const char *mode = argc > 1 ? argv[1] : "";
    pid_t child;

    self = argv[0];
    if (!strcmp(mode, "server")) {
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        printf("pid=%d ready\n", getpid());
        fflush(stdout);
        while (getchar() != EOF) {
            start_and_join(toucher, 1, 1000);
            printf("done\n");
            fflush(stdout);
        }
    } else if (!strcmp(mode, "kin")) {
        start_and_join(toucher, 2, 1000);
        if (fork() == 0) {
            in_child();
            _exit(0);
        }
        posix_spawn(&child, self, NULL, NULL, (char *[]){self, "execed", NULL}, NULL);
        while (wait(NULL) > 0) {}
    } else if (!strcmp(mode, "execed")) {
        after_exec();
    } else if (!strcmp(mode, "thread-execs")) {
        start_and_join(execs, 1, 0);
    } else if (!strcmp(mode, "leader-leaves")) {
        main_thread = pthread_self();
        pthread_create(&other, NULL, outlives, &main_thread);
        pthread_exit(NULL);
    } else if (!strcmp(mode, "crowd")) {
        start_and_join(member, CROWD, 0);
    } else if (!strcmp(mode, "doze")) {
        in_thread();
        doze(400);
    } else if (!strcmp(mode, "brief-lives")) {
        for (int i = 0; i < CROWD; i++)
            start_and_join(rests, 1, 0);
    } else if (!strcmp(mode, "unwaited")) {
        signal(SIGCHLD, SIG_IGN);
        if (fork() == 0)
            BURN(100);
        else
            wait(NULL); /* it fails, once the child has ended */
    } else if (!strcmp(mode, "sharing")) {
        touch(8192);
        fork();
        doze(200);
        wait(NULL);
    } else if (!strcmp(mode, "reaper")) {
        if ((child = fork()) == 0) {
            BURN(100);
            _exit(0);
        }
        waitid(P_PID, child, &(siginfo_t){0}, WEXITED | WNOWAIT);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        printf("pid=%d ready\n", getpid());
        fflush(stdout);
        while (getchar() != EOF) {
            wait(NULL);
            printf("done\n");
            fflush(stdout);
        }
    } else if (!strcmp(mode, "grow")) {
        touch(16384);
        doze(300);
    }
    return 0;
}
