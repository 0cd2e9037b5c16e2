/* Recursion that an optimiser turns into a loop, and recursion that it cannot. */
#include "event.h"

volatile int ten = 10, sink;

OPAQUE int fibonacci(int number)
{
    EVENTS(1);
    return number < 2 ? number : fibonacci(number - 1) + fibonacci(number - 2);
}

OPAQUE void count_down(int number)
{
    if (number == 0)
        return;
    for (int i = 0; i < number; i++)
        sink = i;
    count_down(number - 1);
}

OPAQUE void walk(int depth)
{
    for (int i = 0; i < depth; i++)
        walk(i);
    EVENTS(1);
}

int main(void)
{
    sink = fibonacci(ten);
    count_down(ten);
    walk(ten / 2);
    return 0;
}
