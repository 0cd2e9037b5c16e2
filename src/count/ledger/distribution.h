/* The distribution of one column, in logarithmic buckets. Only buckets that are in use take room,
 * since a run can have one for each event of 100,000 functions. */
#pragma once

#include "count/ledger.h"

/* A hash table with linear probing. A slot has a count above a bucket's number, or is 0. */
struct ledger_histogram {
    union {
        struct {
            uint32_t size_bits, used;
        };
        struct ledger_histogram *next_spare;
    };
    uint64_t slots[];
};

void distribution_add(struct ledger *ledger, struct ledger_distribution *distribution,
                      uint64_t value, uint64_t call);
void distribution_merge(struct ledger *ledger, struct ledger_distribution *into,
                        const struct ledger_distribution *from);
/* How many samples its buckets hold. */
uint64_t distribution_count(const struct ledger_distribution *distribution);
/* An empty one with 2^size_bits slots. NULL if that is too many, or if memory ran out. */
struct ledger_histogram *histogram_new(struct ledger *ledger, uint32_t size_bits);

static inline uint32_t histogram_size(const struct ledger_histogram *histogram)
{
    return (uint32_t)1 << histogram->size_bits;
}
