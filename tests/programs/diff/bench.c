/* Calls `work` CALLS times, and each call loops TURNS times. Other macros make it do less than it
 * seems to, or move its work about. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef CALLS
#define CALLS 90
#endif
#ifndef TURNS
#define TURNS 1000
#endif
#ifndef HELPER_TURNS
#define HELPER_TURNS 0
#endif
#ifndef HALFWAY
#define HALFWAY
#endif

static volatile int sink;
jmp_buf out;

#if HELPER_TURNS
__attribute__((noipa)) void helper(void)
{
    for (int i = 0; i < HELPER_TURNS; i++)
        sink = i;
}
#endif

__attribute__((noipa)) void work(void)
{
    for (int i = 0; i < TURNS / 2; i++)
        sink = i;
    HALFWAY;
    for (int i = 0; i < TURNS / 2; i++)
        sink = i;
#ifdef ON_A_THREAD
    pthread_t thread;
    pthread_create(&thread, NULL, (void *(*)(void *))helper, NULL);
    pthread_join(thread, NULL);
#elif HELPER_TURNS
    helper();
#endif
}

static void end_quietly(int signal_number)
{
    _exit(signal_number != SIGTERM);
}

int main(void)
{
    for (volatile int i = 0; i < CALLS; i++)
        if (!setjmp(out))
            work();
    if (getenv("AWAIT_END")) {
        signal(SIGTERM, end_quietly);
        puts("waiting");
        fflush(stdout);
        pause();
    }
    return 0;
}
