/* A library. PADDING moves plugin_work, so that one build's addresses are wrong for another. */
#include "event.h"

#ifdef PADDING
__asm__(".text\n.fill 64, 1, 0xc3");
#endif

int plugin_work(int x)
{
    EVENTS(3);
    return x + 1;
}
