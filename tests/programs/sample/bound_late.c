/* A program, and with -DLIBRARY its library. The loader takes 40 ms to bind chosen(), which then
 * works for as long. */
#include "burn.h"

#ifdef LIBRARY
static OPAQUE void work(void) { BURN(40); }
static OPAQUE void (*choose(void))(void) { BURN(40); return work; }
void chosen(void) __attribute__((ifunc("choose")));
#else
void chosen(void);
OPAQUE void jumps(void) { chosen(); }

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        jumps();
    else
        chosen();
    return 0;
}
#endif
