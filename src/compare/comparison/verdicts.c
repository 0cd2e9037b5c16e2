/* Verdicts. A row passes if its whole interval is within the limit, and is a regression only if it
 * is clearly beyond. Rows share the chance of a false alarm between them. A pass needs no such
 * correction, since every gated row must pass. */
#include "private.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define SURE_TO_SETTLE 0.2 /* the chance that the runs advised still do not settle it */
#define NOTABLE_DRIFT 9    /* it triples the interval */

enum { RUNS_TO_START_WITH = 30, MOST_RUNS_ADVISED = 1000000 };

struct judge {
    struct comparison *comparison;
    run_values known[SIDES];
    double gate_tail, trend_tail; /* each row's share */
};

double percent_change(double base, double changed)
{
    return base == changed ? 0 : 100 * (changed - base) / base;
}

/* ---- Values ---- */

static bool counts_calls(const struct change *change)
{
    return same_name(change->event, MEASURED_CALLS) || same_name(change->event, MEASURED_CUT_SHORT);
}

static const run_values *values_of(const struct comparison *comparison, const struct change *change,
                                   enum side side)
{
    static const run_values none;
    const struct series *series = change->series[side];
    bool is_program = same_name(change->region, RESULT_WHOLE_PROGRAM);

    if (!series)
        return &none;
    if (!comparison->options.self || series->selves.count)
        return comparison->options.self ? &series->selves : &series->totals;
    /* These have no self apart from their total. */
    return is_program || counts_calls(change) ? &series->totals : &none;
}

/* The whole program and a sum of regions have no calls of their own. */
static bool can_be_per_call(const struct change *change)
{
    return !counts_calls(change) && !same_name(change->region, RESULT_WHOLE_PROGRAM) &&
           !same_name(change->region, SUM_OF_REGIONS);
}

static double value_in_run(const struct comparison *comparison, const struct change *change,
                           enum side side, size_t run)
{
    double value = values_of(comparison, change, side)->items[run];
    const struct series *calls =
        change->is_per_call ? measured_series(change->sides[side], MEASURED_CALLS) : NULL;

    if (!change->is_per_call)
        return value;
    return calls && run < calls->totals.count && calls->totals.items[run] > 0
               ? value / calls->totals.items[run]
               : NAN;
}

static void doubt_side(struct change *change, enum doubt doubt, enum side side)
{
    if (change->doubt)
        return;
    change->doubt = doubt;
    change->doubted_side = side;
}

/* Leaves the runs that have a value in `known`: in a paired comparison, on both sides. */
static void gather(struct judge *judge, struct change *change, enum side side, bool in_pairs)
{
    const run_values *values = values_of(judge->comparison, change, side);
    const run_values *partners = values_of(judge->comparison, change, other_side(side));
    run_values *known = &judge->known[side];
    size_t count = in_pairs ? MIN(values->count, partners->count) : values->count;

    known->count = 0;
    for (size_t i = 0; i < count; i++) {
        double value = value_in_run(judge->comparison, change, side, i);

        if (isnan(value))
            doubt_side(change, isnan(values->items[i]) ? DOUBT_NOT_COUNTED : DOUBT_NO_CALLS, side);
        else if (!in_pairs || !isnan(value_in_run(judge->comparison, change, other_side(side), i)))
            array_push(known, value);
    }
    if (!values->count && change->series[side])
        doubt_side(change, change->series[side]->totals.count ? DOUBT_NO_SELF : DOUBT_NOT_COUNTED,
                   side);
    change->runs[side] = (uint32_t)known->count;
    change->mean[side] = known->count ? runs_mean((struct runs){known->items, known->count}) : NAN;
    change->is_estimated |= change->series[side] && change->series[side]->is_estimated;
}

static struct two_means means_of_known(const struct judge *judge)
{
    struct runs base = {judge->known[BASE].items, judge->known[BASE].count};
    struct runs changed = {judge->known[NEW].items, judge->known[NEW].count};

    return judge->comparison->options.is_paired ? two_means_paired(base, changed)
                                                : two_means_in_sequence(base, changed);
}

/* ---- Tests ---- */

/* How far the new mean is above so many percent of the base's, and how well that is known. It is
 * worked out in hundredths, so that a whole count that is just at the limit is not over it. */
struct excess {
    double amount, error, rounding, freedom;
};

/* How far a spreadsheet may have moved a side's mean. */
static double rounding_of(const struct change *change, enum side side)
{
    double rounding = change->series[side]->rounding;

    if (!change->is_per_call)
        return rounding;
    rounding += change->mean[side] * measured_series(change->sides[side], MEASURED_CALLS)->rounding;
    return rounding / mean_calls(change, side);
}

static struct excess excess_over(const struct change *change, const struct two_means *means,
                                 double percent)
{
    double ratio = 1 + percent / 100;
    double hundredths = 100 * (means->changed - means->base) - percent * means->base;
    bool is_at_limit = fabs(hundredths) <= 1e-12 * fabs(percent * means->base);

    return (struct excess){is_at_limit ? 0 : hundredths / 100, two_means_error(means, ratio),
                           rounding_of(change, NEW) + fabs(ratio) * rounding_of(change, BASE),
                           means->freedom};
}

static struct excess negated(struct excess excess)
{
    excess.amount = -excess.amount;
    return excess;
}

static bool is_clearly_positive(struct excess excess, double tail)
{
    double least = excess.amount - excess.rounding;

    return least > 0 &&
           (excess.error == 0 || student_tail(least / excess.error, excess.freedom) < tail);
}

static enum verdict judge_trend(const struct judge *judge, const struct change *change,
                                const struct two_means *means)
{
    struct excess excess = excess_over(change, means, 0);

    if (is_clearly_positive(excess, judge->trend_tail))
        return VERDICT_HIGHER;
    if (is_clearly_positive(negated(excess), judge->trend_tail))
        return VERDICT_LOWER;
    return two_means_are_noisy(means) || excess.rounding > 0 ? VERDICT_UNCLEAR : VERDICT_SAME;
}

/* The error falls with the root of the runs. A change that seems to lie at the limit would need
 * endless runs, but is mostly noise, so it is taken to be half the limit away. */
static uint32_t runs_to_settle(const struct judge *judge, const struct change *change,
                               const struct two_means *means, struct excess excess)
{
    double runs = MIN(change->runs[BASE], change->runs[NEW]);
    double half_limit = change->limit / 200 * means->base;
    double distance = fmax(fabs(excess.amount), half_limit);
    double freedom = fmax(excess.freedom, RUNS_TO_START_WITH);
    double errors = student_quantile(excess.amount > 0 ? judge->gate_tail : TAIL, freedom) +
                    student_quantile(SURE_TO_SETTLE, freedom);
    double needed = runs * pow(errors * excess.error / distance, 2) / means->drift_factor;

    needed = fmin(fmax(needed, 2 * runs), MOST_RUNS_ADVISED);
    double step = pow(10, fmax(0, floor(log10(needed)) - 1)); /* two digits */
    return (uint32_t)(ceil(needed / step) * step);
}

static enum verdict judge_gate(const struct judge *judge, struct change *change,
                               const struct two_means *means)
{
    double limit = change->limit;
    struct excess excess = change->traits->higher_is_better
                               ? negated(excess_over(change, means, -limit))
                               : excess_over(change, means, limit);
    bool is_certain = excess.error == 0 && excess.rounding == 0;

    if (is_clearly_positive(excess, judge->gate_tail))
        return VERDICT_REGRESSION;
    if (is_certain || is_clearly_positive(negated(excess), TAIL))
        return VERDICT_PASS;
    if (excess.rounding > 0 && excess.rounding >= fabs(excess.amount)) {
        change->doubt = DOUBT_ROUNDED;
    } else {
        change->doubt = means->drift_factor > NOTABLE_DRIFT ? DOUBT_DRIFT : DOUBT_NOISE;
        change->runs_needed = runs_to_settle(judge, change, means, excess);
    }
    return VERDICT_TOO_NOISY;
}

static void set_interval(struct change *change, const struct two_means *means)
{
    if (two_means_are_noisy(means))
        two_means_ratio_interval(means, TAIL, &change->low, &change->high);
    else
        change->low = change->high = 1 + percent_change(means->base, means->changed) / 100;
}

/* If only one side has the doubt, the two may not be counts of the same code. A fall in estimated
 * calls is judged with the work. */
static bool repeats_on_both_sides(const struct change *change)
{
    return same_name(change->event, MEASURED_CALLS) ||
           (change->series[BASE]->is_repeatable && change->series[NEW]->is_repeatable);
}

/* ---- Rows ---- */

static void judge_change(struct judge *judge, struct change *change)
{
    bool in_pairs =
        judge->comparison->options.is_paired && change->series[BASE] && change->series[NEW];

    change->low = change->high = NAN;
    gather(judge, change, BASE, in_pairs);
    gather(judge, change, NEW, in_pairs);

    uint32_t fewest = MIN(change->runs[BASE], change->runs[NEW]);
    if (!fewest || (change->doubt && change->is_gated)) {
        change->verdict = change->is_gated ? VERDICT_MISSING : VERDICT_NONE;
        return;
    }
    if (fewest == 1 &&
        (!change->traits->is_steady || (change->is_estimated && !repeats_on_both_sides(change)))) {
        change->doubt = change->traits->is_steady ? DOUBT_ONE_ESTIMATE : DOUBT_ONE_RUN;
        change->verdict = change->is_gated ? VERDICT_TOO_NOISY : VERDICT_NONE;
        change->runs_needed = change->is_gated ? RUNS_TO_START_WITH : 0;
        return;
    }

    struct two_means means = means_of_known(judge);
    if (change->runs[BASE] + change->runs[NEW] > 2)
        set_interval(change, &means);
    change->verdict =
        change->is_gated ? judge_gate(judge, change, &means) : judge_trend(judge, change, &means);
}

/* What stands between a row that is within its limit and a pass. */
static void check_pass(struct judge *judge, struct change *change)
{
    const struct compare_options *options = &judge->comparison->options;

    if (!options->per_call && !options->total && can_be_per_call(change) && calls_differ(change)) {
        struct change each = *change;

        each.is_per_call = true;
        judge_change(judge, &each);
        if (each.verdict != VERDICT_PASS)
            change->doubt = DOUBT_DEARER_CALLS;
    }
    if (!change->doubt)
        change->doubt = doubt_of_work(judge->comparison, change);
    if (change->doubt)
        change->verdict = VERDICT_UNLIKE_WORK;
}

static bool varies(const run_values *values)
{
    for (size_t i = 1; i < values->count; i++)
        if (values->items[i] != values->items[0])
            return true;
    return false;
}

/* What does not vary cannot raise a false alarm, and takes no share. */
static void share_false_alarms(struct judge *judge)
{
    const struct comparison *comparison = judge->comparison;
    size_t gated = 0, all = 0;

    array_each (change, &comparison->changes) {
        if (varies(values_of(comparison, change, BASE)) ||
            varies(values_of(comparison, change, NEW))) {
            gated += change->is_gated;
            all++;
        }
    }
    judge->gate_tail = TAIL / (double)MAX(gated, 1);
    judge->trend_tail = TAIL / (double)MAX(all, 1);
}

void comparison_judge(struct comparison *comparison)
{
    struct judge judge = {.comparison = comparison};
    const struct compare_options *options = &comparison->options;
    bool is_comparable =
        options->force || !(comparison->differences.count + comparison->faults.count);

    share_false_alarms(&judge);
    array_each (change, &comparison->changes) {
        change->is_per_call = options->per_call && can_be_per_call(change);
        judge_change(&judge, change);
        if (change->verdict == VERDICT_PASS)
            check_pass(&judge, change);
        if (!is_comparable || (comparison->faults.count && change->verdict == VERDICT_PASS)) {
            change->verdict = VERDICT_NOT_COMPARABLE;
            change->runs_needed = 0;
        }
        if (!change->is_gated)
            continue;
        comparison->gated_count++;
        comparison->counts[change->verdict]++;
        comparison->verdict = MAX(comparison->verdict, change->verdict);
        comparison->runs_needed = MAX(comparison->runs_needed, change->runs_needed);
    }
    if (comparison->options.has_limit && !comparison->gated_count)
        comparison->verdict = VERDICT_MISSING;
    if (!is_comparable)
        comparison->verdict = VERDICT_NOT_COMPARABLE;
    else if (comparison->verdict == VERDICT_NOT_COMPARABLE &&
             comparison->counts[VERDICT_REGRESSION])
        comparison->verdict = VERDICT_REGRESSION; /* it is dearer even though it failed */
    array_free(&judge.known[BASE]);
    array_free(&judge.known[NEW]);
}
