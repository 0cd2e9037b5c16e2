/* Names that collide, and inlined code that exceptions pass through. */
#include "event.h"

namespace left {
OPAQUE int twin(int x) { return x + 1; }
OPAQUE int only(int x) { return x + 2; }
OPAQUE int only(const char *text) { return *text; }
} // namespace left

namespace right {
OPAQUE int twin(int x) { return x + 3; }
} // namespace right

struct Number {
    int value;
    OPAQUE int operator*() const { return value; }
    OPAQUE int operator-() const { return -value; }
};

static volatile int turns = 6;

template <int N> INLINED void repeat()
{
    EVENTS(N);
}

OPAQUE void throw_if_odd(int x)
{
    if (x % 2)
        throw x;
}

INLINED void risky(int x)
{
    EVENTS(1);
    throw_if_odd(x);
    EVENTS(2);
}

int main()
{
    Number number{turns};
    int sum = left::twin(1) + right::twin(2) + left::only(3) + left::only("") + *number + -number;

    for (int i = 0; i < turns; i++) {
        try {
            risky(i);
        } catch (int) {
            EVENTS(8);
        }
        repeat<1>();
        repeat<3>();
    }
    return sum != 2 + 5 + 5;
}
