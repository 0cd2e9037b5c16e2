/* A comparison's life, and whether its two sets are comparable at all. */
#include "comparison.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *title;
    bool is_expected; /* so that its absence is worth a note */
} facts[FACTS] = {
    [FACT_ENGINE] = {"engine", true},
    [FACT_CPU_MODEL] = {"CPU model", true},
    [FACT_LIBC] = {"libc build", true},
    [FACT_RAW] = {"--raw", false},
    [FACT_SKIP] = {"--skip", false},
    [FACT_INHERIT] = {"--inherit", false},
    [FACT_EXIT_STATUS] = {"program's exit status", false},
};

bool compare_parse_limit(const char *text, struct compare_options *options, struct error *err)
{
    size_t length = strspn(text, "0123456789.");
    char *end;
    double percent = strtod(text, &end);

    if (length == 0 || end != text + length || (*end && strcmp(end, "%") != 0) || percent > 1e9)
        return error_set(
            err, "--fail-above takes a percentage, such as 2, 2%% or 0.5%%, not '%.100s'", text);
    options->has_limit = true;
    options->limit_percent = percent;
    return true;
}

/* Blanks are kept as underscores. */
static char *fact_text(const char *value)
{
    char *text = text_format("%.200s", value);

    for (char *at = text; (at = strchr(at, '_'));)
        *at = ' ';
    return text;
}

static char *describe_difference(enum fact fact, const char *base, const char *changed)
{
    char *before = fact_text(base), *after = fact_text(changed);
    char *text = text_format("the %s%s differs: %s in the base, %s in the new", facts[fact].title,
                             facts[fact].title[0] == '-' ? " option" : "", before, after);

    free(before);
    free(after);
    return text;
}

static void check_facts(struct comparison *comparison)
{
    char *unchecked = NULL;

    for (enum fact fact = 0; fact < FACTS; fact++) {
        const char *base = comparison->sets[BASE]->facts[fact];
        const char *changed = comparison->sets[NEW]->facts[fact];

        if (base && changed && !same_name(base, changed))
            array_push(&comparison->differences, describe_difference(fact, base, changed));
        if ((base && changed) || !facts[fact].is_expected)
            continue;

        char *longer = text_format("%s, %s", unchecked ? unchecked : "", facts[fact].title);
        free(unchecked);
        unchecked = longer;
    }
    if (unchecked && !comparison->options.is_paired) /* pairs share a machine */
        array_push(&comparison->notes,
                   text_format("Not recorded on both sides, so not checked: %s.", unchecked + 2));
    free(unchecked);
}

struct comparison *comparison_new(const struct measurements *base,
                                  const struct measurements *changed,
                                  const struct compare_options *options)
{
    struct comparison comparison = {.sets = {base, changed}, .options = *options};

    return must_copy(&comparison, 1, sizeof comparison);
}

bool comparison_work_out(struct comparison *comparison, struct error *err)
{
    if (!comparison_select(comparison, err))
        return false;
    check_facts(comparison);
    comparison_judge(comparison);
    return true;
}

struct comparison *compare(const struct measurements *base, const struct measurements *changed,
                           const struct compare_options *options, struct error *err)
{
    struct comparison *comparison = comparison_new(base, changed, options);

    if (comparison_work_out(comparison, err))
        return comparison;
    comparison_free(comparison);
    return NULL;
}

int comparison_status(const struct comparison *comparison)
{
    static const int statuses[VERDICTS] = {[VERDICT_REGRESSION] = 1,
                                           [VERDICT_TOO_NOISY] = 2,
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
    array_free(&comparison->movers);
    map_free(&comparison->traits);
    array_free(&comparison->changes);
    text_list_free(&comparison->differences);
    text_list_free(&comparison->notes);
    free(comparison);
}
