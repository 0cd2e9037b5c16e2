/* The program has one overload of operator new, and libstdc++ has the others, which call each
 * other. */
#include "event.h"

#include <new>

struct Arena {
    long slot;
};

inline void *operator new(std::size_t, Arena &arena)
{
    EVENTS(1);
    return &arena.slot;
}

volatile int ten = 10;
long *volatile number;

int main()
{
    Arena arena;
    for (int i = 0; i < ten; i++) {
        number = new (arena) long;
        number = new long;
        delete number;
        number = new (std::nothrow) long;
        delete number;
    }
}
