/* Small numbers for values that repeat, which is what keeps a page small. */
#pragma once

#include "document.h"

/* A function has few callees and few hot lines. So a value is written as its place among those
 * seen so far in its context, and spelled out only the first time. A zeroed one is empty. */
struct picks {
    column places;
    struct map place_of; /* by context and value */
    struct sums seen;    /* how many values each context has had */
};

/* Returns true if the value is new in this context, and so has to be spelled out. */
bool picks_add(struct picks *picks, uint32_t context, uint32_t value);
/* Writes the places, and frees everything. */
void picks_put(FILE *out, const char *name, struct picks *picks);
