/* Pairs of functions with the same code, called 10 and 100 times, and a function with an alias. */
#include "event.h"

#define KEPT __attribute__((noinline))

volatile int ten = 10, hundred = 100;

KEPT void rare(void)
{
    EVENTS(1);
}
KEPT void common(void)
{
    EVENTS(1);
}

static KEPT void rare_static(void)
{
    EVENTS(2);
}
static KEPT void common_static(void)
{
    EVENTS(2);
}

KEPT void rare_pointed(void)
{
    EVENTS(3);
}
KEPT void common_pointed(void)
{
    EVENTS(3);
}
void (*volatile pointers[])(void) = {rare_pointed, common_pointed};

INLINED void first(void)
{
    EVENTS(5);
}
INLINED void second(void)
{
    EVENTS(5);
}
KEPT void holds_first(void)
{
    first();
}
KEPT void holds_second(void)
{
    second();
}

KEPT void passes_to_rare(void)
{
    EVENTS(6);
    rare();
}

KEPT void real(void)
{
    EVENTS(4);
}
void other_name(void) __attribute__((alias("real")));

int main(void)
{
    for (int i = 0; i < ten; i++) {
        rare();
        rare_static();
        pointers[0]();
        other_name();
    }
    for (int i = 0; i < hundred; i++) {
        common();
        common_static();
        pointers[1]();
    }
    real();
    passes_to_rare();
    holds_first();
    holds_second();
    first();
    second();
    return 0;
}
