/* `wide ROUNDS` calls every function of libwide that many times; see make_wide.c. */
#include <stdio.h>
#include <stdlib.h>

unsigned long wide_round(unsigned long x);

int main(int argc, char **argv)
{
    unsigned long state = 1;

    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--)
        state = wide_round(state);
    printf("%lu\n", state);
    return EXIT_SUCCESS;
}
