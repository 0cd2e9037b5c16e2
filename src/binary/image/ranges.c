/* Sorted addresses. */
#include "internal.h"

#include <sys/param.h>

int compare_addresses(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

size_t count_up_to(const void *items, size_t count, size_t item_size, uint64_t address)
{
    size_t low = 0, high = count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_addresses((const char *)items + middle * item_size, &address) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void ranges_tidy(address_ranges *ranges)
{
    size_t kept = 0;

    array_sort(ranges, compare_addresses);
    array_each (range, ranges) {
        if (kept && range->start <= ranges->items[kept - 1].end)
            ranges->items[kept - 1].end = MAX(ranges->items[kept - 1].end, range->end);
        else
            ranges->items[kept++] = *range;
    }
    ranges->count = kept;
}

void *item_around(const void *items, size_t count, size_t item_size, uint64_t address)
{
    size_t before = count_up_to(items, count, item_size, address);
    struct address_range *range =
        before ? (void *)((char *)items + (before - 1) * item_size) : NULL;

    return range && address < range->end ? range : NULL;
}
