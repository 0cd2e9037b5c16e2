#include "base.h"

#include <stdlib.h>

size_t sums_add(struct sums *sums, uint64_t key, uint64_t amount)
{
    uintptr_t place = (uintptr_t)map_get(&sums->places, key); /* from 1 */

    if (!place) {
        array_push(&sums->rows, (struct sum){key, 0});
        place = sums->rows.count;
        map_put(&sums->places, key, (void *)place);
    }
    sums->rows.items[place - 1].amount += amount;
    return place - 1;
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
