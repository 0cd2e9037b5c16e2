#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include "event.h"

static void print_frames(int sig)
{
    void *frames[32];
    int count = backtrace(frames, 32);
    printf("signal %d:", sig);
    for (int i = 0; i < count; i++) {
        Dl_info object = {0};
        dladdr(frames[i], &object);
        printf(" %#tx", (char *)frames[i] - (char *)object.dli_fbase);
    }
    printf("\n");
}

OPAQUE void inner(int in_handler)
{
    if (in_handler)
        raise(SIGUSR1);
    else
        print_frames(0);
    EVENTS(1);
}

INLINED void middle(int in_handler)
{
    EVENTS(1);
    inner(in_handler);
}

OPAQUE void outer(int in_handler)
{
    middle(in_handler);
    EVENTS(1);
}

int main(void)
{
    signal(SIGUSR1, print_frames);
    outer(0);
    outer(1);
    return 0;
}
