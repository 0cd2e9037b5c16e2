/* A call that runs from a copy must push its original return address, or the unwinder aborts. */
#include <stdio.h>
#include "event.h"

extern "C" int call_first(int x), back_to_back(int x, int (*then)(int));

/* call_first leaves the stack unaligned. */
extern "C" OPAQUE __attribute__((force_align_arg_pointer)) int thrower(int x)
{
    EVENTS(2);
    if (x % 3 == 2)
        throw x;
    EVENTS(1);
    return x;
}

int main()
{
    for (int i = 0; i < 12; i++) {
        try {
            printf("returned %d\n", i < 6 ? call_first(i) : back_to_back(i, thrower));
        } catch (int code) {
            EVENTS(7);
            printf("caught %d\n", code);
        }
    }
}
