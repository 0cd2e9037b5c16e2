/* Leaks a block from a thread, prints "done" and ends with 3, unless a sanitizer says otherwise. */
#include "event.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

OPAQUE void *leak(void *unused)
{
    char *volatile block = malloc(10);

    block[0] = 0;
    block = NULL;
    return unused;
}

int main(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, leak, NULL);
    pthread_join(thread, NULL);
    puts("done");
    fflush(stdout);
    return 3;
}
