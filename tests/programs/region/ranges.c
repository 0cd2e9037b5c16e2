/* Ranges whose ends are awkward. The tests find lines by the words in their comments. */
#include "event.h"

#include <setjmp.h>

static volatile int turns = 5;
static jmp_buf escape;

INLINED int guarded(int x)
{
    EVENTS(1); /* guarded-start */
    if (x % 2)
        return 0;
    EVENTS(2);
    EVENTS(4); /* guarded-end */
    return x;
} /* guarded-brace */

OPAQUE int calls_guarded(void)
{
    int sum = 0;
    for (int i = 0; i < turns; i++) {
        sum += guarded(i);
        EVENTS(turns);
    }
    return sum;
}

OPAQUE void leaves_early(int x)
{
    /* blank */
    EVENTS(1); /* early-start */
    if (x > 2)
        return;
    EVENTS(2); /* early-end */
}

OPAQUE void jump_out(void)
{
    EVENTS(1);
    if (turns)
        longjmp(escape, 1);
}

INLINED void jumper(void)
{
    jump_out();
    EVENTS(2);
}

OPAQUE void catches(void)
{
    if (setjmp(escape) == 0) {
        jumper();  /* jump-start */
        EVENTS(4); /* jump-end */
    }
    EVENTS(8);
}

int main(void)
{
    for (int i = 0; i < turns; i++) {
        leaves_early(i);
        catches();
    }
    return calls_guarded() != 0 + 2 + 4;
} /* last */
