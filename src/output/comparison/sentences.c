#include "sentences.h"

#include "output/comparison.h"

#include <inttypes.h>
#include <math.h>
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
        [VERDICT_UNLIKE_WORK] = "unlike work",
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

static char *describe_dearer_calls(const struct change *change)
{
    double base = mean_calls(change, BASE), changed = mean_calls(change, NEW);

    return text_format("the total passes, but the calls went from %.10g to %.10g, and the cost of "
                       "each (%+.4g%%) does not; say which is to be gated, with --per-call or "
                       "--total",
                       base, changed,
                       percent_change(change->mean[BASE] / base, change->mean[NEW] / changed));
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
    case DOUBT_NO_CALLS:
        return text_format("a run of %s has no calls to divide by", side);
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
    case DOUBT_DEARER_CALLS:
        return describe_dearer_calls(change);
    case DOUBT_UNSEEN_CALLS:
        return text_format(
            "the calls went from %.10g to %.10g, but those of %s are an estimate, so "
            "some may only be hidden, as by inlining; build with -g, or give "
            "--force",
            mean_calls(change, BASE), mean_calls(change, NEW), side);
    case DOUBT_CUT_SHORT:
        return text_format("more of its calls were unwound or unfinished in %s, and so did not do "
                           "all their work; --force takes them as they are",
                           side);
    case DOUBT_HANDED_OVER:
        return text_format("in %s its calls start threads, processes or goroutines whose work is "
                           "not counted in them; measure both with --inherit, or gate the function "
                           "that those run, or give --force",
                           side);
    case DOUBT_OPEN_ENDED:
        return text_format("its cost in %s depends on when the measuring was ended; gate a "
                           "function whose calls return, or give --force",
                           side);
    case DOUBT_NEW_REGIONS:
        return text_copy("new regions cost more than the limit, which fewer calls of others make "
                         "up for; gate their callers with --per-call, or give --total");
    default:
        return NULL;
    }
}

/* "the limit of 2%", unless the rows of that verdict have several. */
static char *limit_text(const struct comparison *comparison)
{
    double limit = NAN;

    array_each (change, &comparison->changes) {
        if (!change->is_gated || change->verdict != comparison->verdict)
            continue;
        if (islessgreater(limit, change->limit))
            return text_copy("their limits");
        limit = change->limit;
    }
    return text_format("%s%g%%", comparison->verdict == VERDICT_TOO_NOISY ? "" : "the limit of ",
                       limit);
}

static char *conclude(const struct comparison *comparison, const char *limit)
{
    size_t count = comparison->counts[comparison->verdict], gated = comparison->gated_count;

    switch (comparison->verdict) {
    case VERDICT_PASS:
        return text_format("%zu of %zu gated within %s.", count, gated, limit);
    case VERDICT_REGRESSION:
        return text_format("%zu of %zu gated beyond %s.", count, gated, limit);
    case VERDICT_TOO_NOISY:
        if (!comparison->runs_needed)
            return text_format("%zu of %zu gated may be on either side of %s.", count, gated,
                               limit);
        return text_format("%zu of %zu gated may be on either side of %s; try roughly %" PRIu32
                           " runs of each.",
                           count, gated, limit, comparison->runs_needed);
    case VERDICT_UNLIKE_WORK:
        return text_format("%zu of %zu gated may be within %s only for having done less.", count,
                           gated, limit);
    case VERDICT_MISSING:
        if (!gated)
            return text_copy("there is nothing to gate.");
        return text_format("%zu of %zu gated cannot be judged, and so cannot pass.", count, gated);
    case VERDICT_NOT_COMPARABLE:
        return text_copy(comparison->faults.count
                             ? "a run that failed has done less, and cannot pass; measure it again."
                             : "measure both alike, or give --force.");
    default:
        return NULL;
    }
}

char *comparison_conclusion(const struct comparison *comparison)
{
    char *limit = limit_text(comparison), *conclusion = conclude(comparison, limit);

    free(limit);
    return conclusion;
}

static void say_each(const text_list *sentences)
{
    array_each (sentence, sentences)
        say_note("%s", *sentence);
}

void comparison_say_verdict(const struct comparison *comparison)
{
    say_each(&comparison->warnings);
    if (comparison_status(comparison) == 0)
        return;
    say_each(&comparison->differences);
    say_each(&comparison->faults);
    array_each (change, &comparison->changes) {
        if (change->verdict != VERDICT_UNLIKE_WORK)
            continue;
        char *reason = change_reason(comparison, change);
        say_note("%s, %s: %s", change->region, change->event, reason);
        free(reason);
        break;
    }

    char *conclusion = comparison_conclusion(comparison);
    say_note("%s: %s", verdict_title(comparison->verdict), conclusion);
    free(conclusion);
}
