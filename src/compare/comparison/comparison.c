/* Making a comparison, its exit status, and freeing it. */
#include "private.h"

#include <stdlib.h>

struct comparison *compare(const struct measurements *base, const struct measurements *changed,
                           const struct compare_options *options, struct error *err)
{
    struct comparison *comparison = must_alloc(1, sizeof *comparison);

    *comparison = (struct comparison){.sets = {base, changed}, .options = *options};
    if (!comparison_select(comparison, err)) {
        comparison_free(comparison);
        return NULL;
    }
    comparison_check_comparable(comparison);
    comparison_judge(comparison);
    return comparison;
}

int comparison_status(const struct comparison *comparison)
{
    static const int statuses[VERDICTS] = {[VERDICT_REGRESSION] = 1,
                                           [VERDICT_TOO_NOISY] = 2,
                                           [VERDICT_UNLIKE_WORK] = 2,
                                           [VERDICT_NOT_COMPARABLE] = 2,
                                           [VERDICT_MISSING] = STATUS_FAILED};

    return comparison->options.has_limit ? statuses[comparison->verdict] : 0;
}

void comparison_free(struct comparison *comparison)
{
    if (!comparison)
        return;
    map_each (entry, &comparison->traits)
        free(entry->value);
    for (enum side side = BASE; comparison->own_sets && side < SIDES; side++)
        measurements_free(&comparison->own_sets[side]);
    free(comparison->own_sets);
    array_free(&comparison->functions);
    map_free(&comparison->traits);
    array_free(&comparison->changes);
    text_list_free(&comparison->differences);
    text_list_free(&comparison->faults);
    text_list_free(&comparison->warnings);
    text_list_free(&comparison->notes);
    measurements_free(&comparison->sums[BASE]);
    measurements_free(&comparison->sums[NEW]);
    free(comparison);
}
