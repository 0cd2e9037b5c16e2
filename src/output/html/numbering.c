#include "numbering.h"

#include <string.h>

static int compare_names(const void *a, const void *b, void *names)
{
    const char *const *name = names;
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    int order = strcmp(name[left], name[right]);

    return order ? order : COMPARE(left, right);
}

uint32_t *names_order(const name_list *names)
{
    uint32_t *order = must_alloc(names->count, sizeof *order);

    for (size_t i = 0; i < names->count; i++)
        order[i] = i;
    qsort_r(order, names->count, sizeof *order, compare_names, names->items);
    return order;
}

uint32_t *names_number(const name_list *names, name_list *distinct)
{
    uint32_t *order = names_order(names);
    uint32_t *numbers = must_alloc(names->count, sizeof *numbers);

    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[order[i]];
        if (i == 0 || strcmp(name, names->items[order[i - 1]]) != 0)
            array_push(distinct, name);
        numbers[order[i]] = distinct->count - 1;
    }
    free(order);
    return numbers;
}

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
