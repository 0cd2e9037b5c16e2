/* Functions that libc has too. */
#include "event.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

volatile size_t size = 8;
volatile long sink;
char from[64], to[64];

/* The header's inline definition takes 10 calls, and libc's takes 5. */
int (*volatile to_number)(const char *) = atoi;

/* Only the name is libc's. */
INLINED void error(void)
{
    EVENTS(1);
}

int main(void)
{
    for (int i = 0; i < 10; i++) {
        sink = atoi(from);
        sink = read(-1, to, sizeof to);
        error();
    }
    for (int i = 0; i < 5; i++)
        sink = to_number(from);
    for (int i = 0; i < 1000; i++) {
        memcpy(to, from, size);
        memset(to, i, size);
    }
    return 0;
}
