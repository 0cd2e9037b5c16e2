/* Built twice, with a different ENTRY and WEIGHT. */
#include "event.h"

static OPAQUE void twin(void)
{
    EVENTS(WEIGHT);
}

static OPAQUE void only_in_libraries(void)
{
    EVENTS(10);
}

int ENTRY(void)
{
    for (int i = 0; i < WEIGHT; i++) {
        twin();
        EVENTS(1);
        only_in_libraries();
    }
    return WEIGHT;
}
