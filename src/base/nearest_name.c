/* Suggestions for a misspelt name, by edit distance. */
#include "base/base.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST = 200, FAR = 1000 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours; FAR as soon as it exceeds `limit`. */
static size_t edit_distance(const char *a, const char *b, size_t limit)
{
    size_t a_length = strlen(a), b_length = strlen(b);
    size_t rows[3][LONGEST + 1];

    if (MAX(a_length, b_length) > MIN(LONGEST, MIN(a_length, b_length) + limit))
        return FAR;
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        size_t least = row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t change = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            row[j] = MIN(change, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + 1);
            least = MIN(least, row[j]);
        }
        if (least > limit)
            return FAR;
    }
    return rows[a_length % 3][b_length] <= limit ? rows[a_length % 3][b_length] : FAR;
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    size_t wanted_length = strlen(nearest->wanted);
    size_t limit = 1 + MIN(wanted_length / 4, 3);
    size_t distance = edit_distance(nearest->wanted, name, limit);
    size_t last = COUNT_OF(nearest->best) - 1;

    /* A name that merely contains the wanted one ranks below every near miss. */
    if (distance == FAR && wanted_length >= 3 && strcasestr(name, nearest->wanted))
        distance = MIN(FAR - 1, limit + strlen(name) - wanted_length);
    if (distance == FAR)
        return;

    size_t at = 0;
    for (; at <= last && nearest->best[at].name && nearest->best[at].distance <= distance; at++)
        if (strcmp(nearest->best[at].name, name) == 0)
            return;
    if (at > last)
        return;
    free(nearest->best[last].name);
    memmove(&nearest->best[at + 1], &nearest->best[at], (last - at) * sizeof nearest->best[0]);
    nearest->best[at].name = text_copy(name);
    nearest->best[at].distance = distance;
}

bool nearest_suggest(struct nearest *nearest, struct error *err)
{
    size_t count = 0;

    while (count < COUNT_OF(nearest->best) && nearest->best[count].name)
        count++;
    for (size_t i = 0; i < count; i++) {
        const char *before = i == 0 ? "; did you mean " : i + 1 == count ? " or " : ", ";
        error_append(err, "%s%s%s", before, nearest->best[i].name, i + 1 == count ? "?" : "");
        free(nearest->best[i].name);
        nearest->best[i].name = NULL;
    }
    return count > 0;
}

bool nearest_suggest_from(const text_list *names, const char *wanted, struct error *err)
{
    struct nearest nearest = {.wanted = wanted};

    array_each (name, names)
        nearest_offer(&nearest, *name);
    return nearest_suggest(&nearest, err);
}
