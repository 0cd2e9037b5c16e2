/* Verdicts and doubts in words, for every format. */
#include "comparison.h"

#include <inttypes.h>
#include <stdlib.h>

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[VERDICTS] = {
        [VERDICT_SAME] = "same",
        [VERDICT_UNCLEAR] = "no clear change",
        [VERDICT_LOWER] = "lower",
        [VERDICT_HIGHER] = "higher",
        [VERDICT_PASS] = "pass",
        [VERDICT_TOO_NOISY] = "too noisy",
        [VERDICT_REGRESSION] = "regression",
        [VERDICT_MISSING] = "missing",
        [VERDICT_NOT_COMPARABLE] = "not comparable",
    };

    return names[verdict];
}

const char *verdict_title(enum verdict verdict)
{
    return verdict == VERDICT_TOO_NOISY ? "too noisy to tell" : verdict_name(verdict);
}

char *change_reason(const struct comparison *comparison, const struct change *change)
{
    const char *side = comparison->sets[change->doubted_side]->name;
    const struct series *series = change->series[change->doubted_side];

    if (!side)
        side = change->doubted_side == BASE ? "the base" : "the new";
    switch (change->doubt) {
    case DOUBT_NO_REGION:
        return text_format("the region is missing from %s", side);
    case DOUBT_NO_EVENT:
        return text_format("the event is missing from %s", side);
    case DOUBT_NO_SELF:
        return text_format("%s has no self costs; save it with --json, --stats or --all", side);
    case DOUBT_NEVER_ENTERED:
        return text_format("the region was never entered in %s", side);
    case DOUBT_NOT_COUNTED:
        return text_format("n/a in %s%s%s%s",
                           change->runs[change->doubted_side] ? "some runs of " : "", side,
                           series->reason ? ": " : "", series->reason ? series->reason : "");
    case DOUBT_ONE_RUN:
        return text_copy("one run cannot tell a change from noise; repeat it with fnstat cycle, "
                         "or count instructions with --exact");
    case DOUBT_ONE_ESTIMATE:
        return text_copy("one run of an estimate is not enough; repeat it with fnstat cycle");
    case DOUBT_ROUNDED:
        return text_copy("a value was rounded, as spreadsheets do in 1.23E+08, by more than its "
                         "distance from the limit; save it with all its digits");
    case DOUBT_NOISE:
        return text_format("the noise reaches across the limit; roughly %" PRIu32
                           " runs of each would settle it",
                           change->runs_needed);
    case DOUBT_DRIFT:
        return text_format(
            "the runs seem to drift, which more of them will not cure; roughly %" PRIu32
            " pairs of fnstat cycle --vs would settle it",
            change->runs_needed);
    default:
        return NULL;
    }
}

char *comparison_conclusion(const struct comparison *comparison)
{
    size_t count = comparison->counts[comparison->verdict], gated = comparison->gated_count;
    double limit = comparison->options.limit_percent;

    switch (comparison->verdict) {
    case VERDICT_PASS:
        return text_format("%zu of %zu gated within the limit of %g%%.", count, gated, limit);
    case VERDICT_REGRESSION:
        return text_format("%zu of %zu gated beyond the limit of %g%%.", count, gated, limit);
    case VERDICT_TOO_NOISY:
        if (!comparison->runs_needed)
            return text_format("%zu of %zu gated may be on either side of %g%%.", count, gated,
                               limit);
        return text_format("%zu of %zu gated may be on either side of %g%%; try roughly %" PRIu32
                           " runs of each.",
                           count, gated, limit, comparison->runs_needed);
    case VERDICT_MISSING:
        if (!gated)
            return text_copy("there is nothing to gate.");
        return text_format("%zu of %zu gated cannot be judged, and so cannot pass.", count, gated);
    case VERDICT_NOT_COMPARABLE:
        return text_copy("measure both alike, or give --force.");
    default:
        return NULL;
    }
}

void comparison_say_verdict(const struct comparison *comparison)
{
    char *conclusion = comparison_conclusion(comparison);

    array_each (difference, &comparison->differences)
        say_note("%s", *difference);
    if (conclusion)
        say_note("%s: %s", verdict_title(comparison->verdict), conclusion);
    free(conclusion);
}
