/* Octave 0 has a bucket for each of 0 to 31, and octave n for each of 32 to 63 shifted left by
 * n - 1. So a bucket's middle is within 1.6% of its values. */
#include "distribution.h"

#include "storage.h"

enum { OCTAVE_BITS = 5, OCTAVE = 1 << OCTAVE_BITS, BUCKET_BITS = 11, FIRST_SIZE_BITS = 2 };
_Static_assert(BUCKET_BITS + 1 == LEDGER_HISTOGRAM_SIZES, "the largest has room for every bucket");

static unsigned bucket_number(uint64_t value)
{
    unsigned octave = value < OCTAVE ? 0 : 64 - OCTAVE_BITS - __builtin_clzll(value);

    return octave * OCTAVE + (value >> (octave ? octave - 1 : 0)) % OCTAVE;
}

static uint64_t bucket_middle(unsigned bucket)
{
    if (bucket < OCTAVE)
        return bucket;

    uint64_t width = (uint64_t)1 << (bucket / OCTAVE - 1);
    return (OCTAVE + bucket % OCTAVE) * width + width / 2;
}

static unsigned bucket_in(uint64_t slot)
{
    return slot % (1 << BUCKET_BITS);
}

/* The bucket's slot, or a free one. The size, if the table is full of others. */
static inline uint32_t place_of(const struct ledger_histogram *histogram, unsigned bucket)
{
    /* Neighbours are used together, and are scattered so that they make no long runs. */
    uint32_t size = histogram_size(histogram), home = bucket * 0x9e3779b1U >> 16;

    for (uint32_t tries = 0; tries < size; tries++) {
        uint32_t at = (home + tries) & (size - 1);
        if (!histogram->slots[at] || bucket_in(histogram->slots[at]) == bucket)
            return at;
    }
    return size;
}

static void add_count(struct ledger_histogram *histogram, unsigned bucket, uint64_t count)
{
    uint32_t at = place_of(histogram, bucket);

    if (at == histogram_size(histogram))
        return; /* it is damaged, which the audit will show */
    histogram->used += !histogram->slots[at];
    histogram->slots[at] = (histogram->slots[at] | bucket) + (count << BUCKET_BITS);
}

struct ledger_histogram *histogram_new(struct ledger *ledger, uint32_t size_bits)
{
    if (size_bits >= LEDGER_HISTOGRAM_SIZES)
        return NULL;

    struct ledger_histogram *histogram = ledger->spare_histograms[size_bits];
    if (histogram)
        ledger->spare_histograms[size_bits] = histogram->next_spare;
    else
        histogram = ledger_allocate(ledger, sizeof *histogram + (sizeof(uint64_t) << size_bits));
    if (histogram) {
        histogram->size_bits = size_bits;
        histogram->used = 0;
    }
    return histogram;
}

/* Gives the distribution a histogram with a free slot. The old one stays right until it is
 * replaced. */
static bool make_room(struct ledger *ledger, struct ledger_distribution *distribution)
{
    struct ledger_histogram *old = distribution->histogram;

    if (old && (8 * old->used < 7 * histogram_size(old) || old->size_bits >= BUCKET_BITS))
        return true;

    struct ledger_histogram *larger =
        histogram_new(ledger, old ? old->size_bits + 1 : FIRST_SIZE_BITS);
    if (!larger)
        return false;
    if (!old && distribution->samples)
        add_count(larger, bucket_number(distribution->min), distribution->samples);
    for (uint32_t at = 0; old && at < histogram_size(old); at++)
        if (old->slots[at])
            add_count(larger, bucket_in(old->slots[at]), old->slots[at] >> BUCKET_BITS);
    PUBLISH(distribution->histogram, larger);
    if (old) {
        struct ledger_histogram **spare = &ledger->spare_histograms[old->size_bits];
        for (uint32_t at = 0; at < histogram_size(old); at++)
            old->slots[at] = 0;
        old->next_spare = *spare;
        *spare = old;
    }
    return true;
}

static bool add_to_bucket(struct ledger *ledger, struct ledger_distribution *distribution,
                          unsigned bucket, uint64_t count)
{
    if (!make_room(ledger, distribution))
        return false;
    add_count(distribution->histogram, bucket, count);
    return true;
}

static bool add_alike(struct ledger *ledger, struct ledger_distribution *distribution,
                      uint64_t value, uint64_t count)
{
    return (!distribution->histogram && (!distribution->samples || distribution->min == value)) ||
           add_to_bucket(ledger, distribution, bucket_number(value), count);
}

static void widen(struct ledger_distribution *distribution, uint64_t min, uint64_t max,
                  uint64_t max_call)
{
    if (!distribution->samples || min < distribution->min)
        distribution->min = min;
    if (!distribution->samples || max > distribution->max ||
        (max == distribution->max && max_call < distribution->max_call)) {
        distribution->max = max;
        distribution->max_call = max_call;
    }
}

void distribution_add(struct ledger *ledger, struct ledger_distribution *distribution,
                      uint64_t value, uint64_t call)
{
    struct ledger_histogram *histogram = distribution->histogram;
    uint32_t at = histogram ? place_of(histogram, bucket_number(value)) : 0;

    /* Nearly every value is like an earlier one. */
    if (histogram && at < histogram_size(histogram) && histogram->slots[at])
        histogram->slots[at] += 1 << BUCKET_BITS;
    else if (!add_alike(ledger, distribution, value, 1))
        return;
    widen(distribution, value, value, call);
    distribution->samples++;
}

void distribution_merge(struct ledger *ledger, struct ledger_distribution *into,
                        const struct ledger_distribution *from)
{
    const struct ledger_histogram *histogram = from->histogram;

    if (!from->samples || (!histogram && !add_alike(ledger, into, from->min, from->samples)))
        return;
    for (uint32_t at = 0; histogram && at < histogram_size(histogram); at++)
        if (histogram->slots[at] && !add_to_bucket(ledger, into, bucket_in(histogram->slots[at]),
                                                   histogram->slots[at] >> BUCKET_BITS))
            return;
    widen(into, from->min, from->max, from->max_call);
    into->samples += from->samples;
}

static uint64_t count_up_to_bucket(const struct ledger_histogram *histogram, unsigned last)
{
    uint64_t count = 0;

    for (uint32_t at = 0; at < histogram_size(histogram); at++)
        if (bucket_in(histogram->slots[at]) <= last)
            count += histogram->slots[at] >> BUCKET_BITS;
    return count;
}

uint64_t distribution_count(const struct ledger_distribution *distribution)
{
    if (!distribution->histogram)
        return distribution->min == distribution->max ? distribution->samples : 0;
    return count_up_to_bucket(distribution->histogram, bucket_number(distribution->max));
}

uint64_t ledger_percentile(const struct ledger_distribution *distribution, unsigned percent)
{
    uint64_t rank =
        distribution->samples / 100 * percent + (distribution->samples % 100 * percent + 99) / 100;
    unsigned low = bucket_number(distribution->min), high = bucket_number(distribution->max);

    if (rank >= distribution->samples || !distribution->histogram)
        return distribution->max;
    if (rank <= 1)
        return distribution->min;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (count_up_to_bucket(distribution->histogram, middle) < rank)
            low = middle + 1;
        else
            high = middle;
    }

    uint64_t value = bucket_middle(low);
    return value < distribution->min   ? distribution->min
           : value > distribution->max ? distribution->max
                                       : value;
}
