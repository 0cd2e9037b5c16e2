/* Calls each function of shapes.S with 1 to 8, and prints what they return. */
#include <stdio.h>

typedef unsigned long shape(unsigned long);
shape triangle, flags_across_blocks, flags_across_calls, loops, repeats, indirect_calls,
    return_and_pop, past_a_lock_prefix, red_zone, own_address, relative_operands, long_block,
    untaken_oddities;

int main(void)
{
    shape *const shapes[] = {
        triangle,          flags_across_blocks, flags_across_calls, loops,    repeats,
        indirect_calls,    return_and_pop,      past_a_lock_prefix, red_zone, own_address,
        relative_operands, long_block,          untaken_oddities,
    };

    for (size_t i = 0; i < sizeof(shapes) / sizeof(shapes[0]); i++)
        for (unsigned long n = 1; n <= 8; n++)
            printf("%lx%c", shapes[i](n), n < 8 ? ' ' : '\n');
}
