/* A set-up and a benchmark that share a helper. Each use of the helper takes 40 ms. */
#include <stdlib.h>
#include "burn.h"

OPAQUE void helper(void) { BURN(40); }
OPAQUE void set_up(void) { helper(); STAY(); }
OPAQUE void benchmark(void) { helper(); STAY(); }
OPAQUE void jumps(void) { helper(); }
OPAQUE int compare(const void *a, const void *b) { helper(); return a < b; }
OPAQUE void first(void) { helper(); STAY(); }
OPAQUE void second(void) { helper(); STAY(); }
static inline __attribute__((always_inline)) void inlined(void) { helper(); }

int main(void)
{
    set_up();
    benchmark();
    jumps();
    inlined();
    first(); /* line 20 */
    second();
    qsort((int[]){1, 2}, 2, sizeof(int), compare);
    return 0;
}
