/* Pairs the regions of two sets by name, and finds those that -r asks for. */
#include "private.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* A region that only the new set has may be one of the base's, in another letter case. */
static void match_new_regions(const struct comparison *comparison, match_list *matches)
{
    struct map unmatched = {0}; /* indexes; NO_INDEX - 1 where several differ only in case */

    for (size_t i = 0; i < matches->count; i++) {
        if (matches->items[i].sides[NEW])
            continue;
        uint64_t key = name_hash(matches->items[i].name);
        map_put_index(&unmatched, key, map_get(&unmatched, key) ? NO_INDEX - 1 : i);
    }
    array_each (region, &comparison->sets[NEW]->regions) {
        const char *name = (*region)->name;
        if (measurements_find(comparison->sets[BASE], name))
            continue;

        uint64_t key = name_hash(name);
        uint32_t index = map_get_index(&unmatched, key);
        map_remove(&unmatched, key);
        if (index < matches->count && same_name(matches->items[index].name, name))
            matches->items[index].sides[NEW] = *region;
        else
            array_push(matches, (struct match){.sides[NEW] = *region, .name = name});
    }
    map_free(&unmatched);
}

static bool want_named(match_list *matches, const char *name,
                       int (*compare_names)(const char *a, const char *b))
{
    bool found = false;

    array_each (match, matches)
        if (compare_names(match->name, name) == 0)
            found = match->is_wanted = match->is_named = true;
    return found;
}

/* JSON has \xNN for a byte that is not UTF-8, and a cycle's runs come as JSON too. */
static int compare_printable(const char *a, const char *b)
{
    char *left = text_printable(a), *right = text_printable(b);
    int order = strcmp(left, right);

    free(left);
    free(right);
    return order;
}

static bool want_region(match_list *matches, const char *pattern, struct error *err)
{
    struct nearest nearest = {.wanted = pattern};
    bool found = false;

    if (want_named(matches, pattern, strcmp) || want_named(matches, pattern, strcasecmp))
        return true;
    array_each (match, matches)
        if (fnmatch(pattern, match->name, 0) == 0)
            found = match->is_wanted = true;
    if (found || want_named(matches, pattern, compare_printable))
        return true;
    error_set(err, "the region '%.200s' is missing from both sides", pattern);
    array_each (match, matches)
        nearest_offer(&nearest, match->name);
    nearest_suggest(&nearest, err);
    return false;
}

bool match_regions(const struct comparison *comparison, match_list *matches, struct error *err)
{
    const struct compare_options *options = &comparison->options;
    bool ok = true;

    array_each (region, &comparison->sets[BASE]->regions) {
        const char *name = (*region)->name;
        array_push(matches, (struct match){
                                .sides = {*region, measurements_find(comparison->sets[NEW], name)},
                                .name = name,
                            });
    }
    match_new_regions(comparison, matches);
    array_each (match, matches)
        match->is_wanted = !options->region_count;
    for (size_t i = 0; ok && i < options->region_count; i++)
        ok = want_region(matches, options->regions[i], err);
    return ok;
}
