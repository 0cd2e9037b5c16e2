#include "numbering.h"

bool picks_add(struct picks *picks, uint32_t context, uint32_t value)
{
    size_t row = sums_add(&picks->seen, context, 0);
    uint64_t *seen = &picks->seen.rows.items[row].amount;
    uint32_t place = map_index_for(&picks->place_of, key_pair(context, value), *seen);
    bool is_new = place == *seen;

    *seen += is_new;
    array_push(&picks->places, place);
    return is_new;
}

void picks_put(FILE *out, const char *name, struct picks *picks)
{
    document_put_column(out, name, &picks->places);
    map_free(&picks->place_of);
    sums_free(&picks->seen);
}
