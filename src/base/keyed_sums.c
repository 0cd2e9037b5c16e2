/* An amount for each key. */
#include "base/base.h"

#include <stdlib.h>

size_t sums_add(struct sums *sums, uint64_t key, uint64_t amount)
{
    size_t row = map_index_for(&sums->places, key, sums->rows.count);

    if (row == sums->rows.count)
        array_push(&sums->rows, (struct sum){key, 0});
    sums->rows.items[row].amount += amount;
    return row;
}

static int compare_rows(const void *left, const void *right)
{
    const struct sum *a = left, *b = right;

    return a->amount != b->amount ? COMPARE(b->amount, a->amount) : COMPARE(a->key, b->key);
}

void sums_rank(struct sums *sums)
{
    map_free(&sums->places);
    array_sort(&sums->rows, compare_rows);
}

void sums_free(struct sums *sums)
{
    map_free(&sums->places);
    array_free(&sums->rows);
}
