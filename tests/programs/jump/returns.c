/* forward() ends in a tail call, so each place that calls it gets a probe. Meanwhile other threads
 * run through those places, calling something else. It is called 2 x 50 x 64 times. */
#include "check.h"

enum { CALLERS = 2, BYSTANDERS = 2, ROUNDS = 50, PLACES = 64 };

static pthread_barrier_t started;
static volatile int is_over;

OPAQUE long plain(long x)
{
    return x + 1;
}

OPAQUE long callee(long x)
{
    EVENTS(1);
    return x + 1;
}

OPAQUE long forward(long x)
{
    return callee(x ^ is_over);
}

#define FOUR(code) code code code code

OPAQUE long visit_places(long (*function)(long))
{
    long x = 0;

    FOUR(FOUR(FOUR(x = function(x) + 2;)))
    return x;
}

static void *stand_by(void *unused)
{
    pthread_barrier_wait(&started);
    while (!is_over)
        CHECK(visit_places(plain) == 3 * PLACES);
    return NULL;
}

static void *call(void *unused)
{
    pthread_barrier_wait(&started);
    for (int i = 0; i < ROUNDS; i++) {
        CHECK(visit_places(forward) == 3 * PLACES);
        EVENTS(1); /* in no call */
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[CALLERS + BYSTANDERS];

    pthread_barrier_init(&started, NULL, CALLERS + BYSTANDERS);
    for (int i = 0; i < CALLERS + BYSTANDERS; i++)
        threads[i] = start_thread(i < CALLERS ? call : stand_by, NULL);
    for (int i = 0; i < CALLERS + BYSTANDERS; i++) {
        is_over = i >= CALLERS;
        pthread_join(threads[i], NULL);
    }
}
