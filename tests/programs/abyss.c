/* descend() is open as many times at once as the argument says, and the last calls bottom(). */
#include <pthread.h>
#include <stdlib.h>
#include "event.h"

enum { ROOM_FOR_A_FRAME = 64, ROOM_FOR_THE_REST = 1 << 20 };

OPAQUE long bottom(void)
{
    EVENTS(1);
    return 0;
}

OPAQUE long descend(long depth)
{
    volatile long below = depth > 1 ? descend(depth - 1) : bottom();

    EVENTS(1);
    return below + 1;
}

static void *begin(void *depth)
{
    return (void *)descend((long)depth);
}

int main(int argc, char **argv)
{
    long depth = argc > 1 ? atol(argv[1]) : 1;
    pthread_attr_t large_stack;
    pthread_t thread;
    void *reached = NULL;

    pthread_attr_init(&large_stack);
    pthread_attr_setstacksize(&large_stack, depth * ROOM_FOR_A_FRAME + ROOM_FOR_THE_REST);
    return pthread_create(&thread, &large_stack, begin, (void *)depth) != 0 ||
           pthread_join(thread, &reached) != 0 || (long)reached != depth;
}
