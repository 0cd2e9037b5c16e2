/* Functions with one bare name. Each is inlined in 10 calls, and some are out of line in 5 more. */
#include "event.h"

#define ALWAYS inline __attribute__((always_inline))

namespace shop
{
ALWAYS void step()
{
    EVENTS(1);
}
static ALWAYS void local()
{
    EVENTS(1);
}
ALWAYS void gone()
{
    EVENTS(1);
}
template <int count> ALWAYS void repeat()
{
    EVENTS(count);
}
} // namespace shop

namespace bank
{
ALWAYS void step()
{
    EVENTS(2);
}
} // namespace bank

void (*volatile indirect[])() = {shop::step, bank::step, shop::local, shop::repeat<1>};
volatile int ten = 10, five = 5;

int main()
{
    for (int i = 0; i < ten; i++) {
        shop::step();
        bank::step();
        shop::local();
        shop::gone();
        shop::repeat<3>();
    }
    for (int i = 0; i < five; i++)
        for (int j = 0; j < 4; j++)
            indirect[j]();
}
