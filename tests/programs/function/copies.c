/* Functions that compilers copy, rename or split. Each is called 100 times. */
#include "event.h"

volatile int hundred = 100, rare = 42, sink;

static OPAQUE void restock(void)
{
    EVENTS(1);
}
OPAQUE void reorder(void)
{
    EVENTS(2);
}
void (*volatile indirect[])(void) = {restock, reorder};

#ifdef VERSIONS
__attribute__((target_clones("avx2", "sse4.2", "default")))
#else
OPAQUE
#endif
void sum(void)
{
    EVENTS(3);
}

OPAQUE void complain(int number)
{
    sink = number;
}

OPAQUE void split(int number)
{
    if (number == rare) {
        complain(number);
        EVENTS(7);
        complain(-number);
    }
    EVENTS(1);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        rare = -1; /* to train a profile in which that path is cold */
    for (int i = 0; i < (argc > 1 ? 10000 : hundred); i++) {
        if (i % 10) {
            restock();
            reorder();
        } else {
            indirect[0]();
            indirect[1]();
        }
        sum();
        split(i);
    }
    return !argv;
}
