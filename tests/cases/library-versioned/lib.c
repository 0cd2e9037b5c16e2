#include "event.h"

__attribute__((symver("convert@PART_1"))) int convert_old(int x)
{
    EVENTS(5);
    return x + 1;
}

__attribute__((symver("convert@@PART_2"))) int convert_new(int x)
{
    EVENTS(2);
    return x + 100;
}
