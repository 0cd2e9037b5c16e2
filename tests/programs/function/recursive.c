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

OPAQUE void retry(int number)
{
    for (; number > 0; number--) {
        sink = number;
        if (number % 3 == 0)
            return retry(number - 1);
    }
}

#define GO_ON(number) by_macro((number) - 1)

OPAQUE void by_macro(int number)
{
    sink = number;
    if (number)
        GO_ON(number);
}

static void pong(int number);

OPAQUE void ping(int number)
{
    sink = number;
    if (number)
        pong(number);
}

static void pong(int number)
{
    ping(number - 1);
}

int main(void)
{
    sink = fibonacci(ten);
    count_down(ten);
    walk(ten / 2);
    retry(ten);
    by_macro(ten);
    ping(ten);
    return 0;
}
