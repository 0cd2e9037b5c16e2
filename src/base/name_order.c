/* Names in alphabetical order, and numbers that stand for them. */
#include "base/base.h"

#include <stdlib.h>
#include <string.h>

static int compare_names(const void *a, const void *b, void *names)
{
    const char *const *name = names;
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    int order = strcmp(name[left], name[right]);

    return order ? order : COMPARE(left, right);
}

uint32_t *names_order(const borrowed_texts *names)
{
    uint32_t *order = must_alloc(names->count, sizeof *order);

    for (size_t i = 0; i < names->count; i++)
        order[i] = i;
    qsort_r(order, names->count, sizeof *order, compare_names, names->items);
    return order;
}

uint32_t *names_number(const borrowed_texts *names, borrowed_texts *distinct)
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
