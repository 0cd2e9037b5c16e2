/* Seeded simulations of a noisy machine. TRIALS=4000 prints the figures of
 * docs/internals/accuracy.md. */
#include "support/comparing.h"
#include "support/random.h"
#include "support/support.h"

#include <math.h>

enum { RUNS = 30, MOST_RUNS = 4000, USUAL_TRIALS = 600 };

/* Each is a part of a run's time. */
struct noise {
    const char *name;
    double skewed;       /* the mean of an exponential delay */
    double spikes;       /* the chance of a run taking up to twice as long */
    double wave, memory; /* the deviation of a level, and how much of it a run passes to the next */
    double walk;         /* the deviation of each step of a level that never comes back */
    double ramp;         /* the climb in each run */
};

static const struct noise noises[] = {
    {"skewed", .skewed = 0.03},
    {"spikes", .skewed = 0.03, .spikes = 0.05},
    {"short waves", .skewed = 0.01, .wave = 0.03, .memory = 0.5},
    {"long waves", .skewed = 0.03, .wave = 0.03, .memory = 0.9},
    {"random walk", .skewed = 0.03, .walk = 0.02},
    {"steady climb", .skewed = 0.03, .ramp = 0.002},
};
static const struct noise faint_climb = {"faint climb", .skewed = 0.03, .ramp = 0.0005};

struct machine {
    const struct noise *noise;
    uint64_t *random;
    double wave, level;
};

static double uniform(uint64_t *random)
{
    return ((double)(random_next(random) >> 11) + 0.5) * 0x1p-53;
}

static double normal(uint64_t *random)
{
    double radius = sqrt(-2 * log(uniform(random)));

    return radius * cos(2 * M_PI * uniform(random));
}

static double run_once(struct machine *machine, double cost)
{
    const struct noise *noise = machine->noise;
    uint64_t *random = machine->random;
    double delay = noise->skewed * -log(uniform(random));

    if (uniform(random) < noise->spikes)
        delay += uniform(random);
    machine->wave = noise->memory * machine->wave +
                    sqrt(1 - noise->memory * noise->memory) * noise->wave * normal(random);
    machine->level += noise->ramp + noise->walk * normal(random);
    return 1e6 * cost * exp(machine->wave + machine->level) * (1 + delay);
}

struct experiment {
    const struct noise *noise;
    double change, limit; /* in percent */
    size_t runs, regions;
    bool is_paired;
};

/* Two cycles one after the other, or shuffled pairs. Each region has noise of its own. */
static json_t *try_once(const struct experiment *experiment, uint64_t *random)
{
    struct compare_options options = {
        .has_limit = true, .limit_percent = experiment->limit, .is_paired = experiment->is_paired};
    struct measurements sets[2] = {0};

    for (size_t region = 0; region < experiment->regions; region++) {
        struct machine machine = {experiment->noise, random,
                                  experiment->noise->wave * normal(random), 0};
        char *name = text_format("f%zu", region);
        size_t side = 0;

        for (size_t run = 0; run < 2 * experiment->runs; run++) {
            if (experiment->is_paired)
                side = run % 2 ? !side : random_below(random, 2);
            else
                side = run >= experiment->runs;

            double time = run_once(&machine, side ? 1 + experiment->change / 100 : 1);
            add_runs(&sets[side], name, RESULT_TIME_EVENT, &time, 1);
        }
        free(name);
    }

    json_t *comparison = compared(&sets[0], &sets[1], &options);
    measurements_free(&sets[0]);
    measurements_free(&sets[1]);
    return comparison;
}

/* In percent of the trials. */
struct rates {
    double pass, regression, covered;
};

static int trial_count(void)
{
    const char *text = getenv("TRIALS");

    return text ? atoi(text) : USUAL_TRIALS;
}

static struct rates simulate(struct experiment experiment, int trials)
{
    struct rates rates = {0};
    uint64_t random = 1;

    for (int trial = 0; trial < trials; trial++) {
        json_t *comparison = try_once(&experiment, &random);
        json_t *row = compared_row(comparison, "f0", RESULT_TIME_EVENT);
        bool is_below_high = json_is_null(json_object_get(row, "high_pct")) ||
                             experiment.change <= compared_number(row, "high_pct");

        rates.pass += 100.0 * (compared_number(comparison, "status") == 0) / trials;
        rates.regression += 100.0 * (compared_number(comparison, "status") == 1) / trials;
        rates.covered += 100.0 *
                         (compared_number(row, "low_pct") <= experiment.change && is_below_high) /
                         trials;
        json_decref(comparison);
    }
    if (getenv("TRIALS"))
        print_message("%-12s %-8s %2zu regions, %+g%% against %g%%: covered %.1f%%, regression "
                      "%.1f%%, pass %.1f%%\n",
                      experiment.noise->name, experiment.is_paired ? "paired" : "in turn",
                      experiment.regions, experiment.change, experiment.limit, rates.covered,
                      rates.regression, rates.pass);
    return rates;
}

/* A limit of 0 is the hardest: any rise that seems real is an alarm. */
static void the_same_build_seldom_raises_an_alarm(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(noises); i++) {
        struct rates in_turn =
            simulate((struct experiment){&noises[i], 0, 0, RUNS, 1, false}, trial_count());
        struct rates paired =
            simulate((struct experiment){&noises[i], 0, 0, RUNS, 1, true}, trial_count());

        assert_true(in_turn.regression <= 5 && in_turn.covered >= 93);
        assert_true(paired.regression <= 5 && paired.covered >= 93 && paired.covered <= 98.5);
    }
}

/* Such a climb moves the mean by 1.5% and hardly shows. Only pairs keep their promise under it. */
static void drift_too_faint_to_see_takes_pairs_or_a_limit_above_it(void **state)
{
    (void)state;
    assert_true(
        simulate((struct experiment){&faint_climb, 0, 0, RUNS, 1, false}, trial_count()).covered >=
        70);
    assert_true(simulate((struct experiment){&faint_climb, 0, 1, RUNS, 1, false}, trial_count())
                    .regression <= 5);
    assert_true(simulate((struct experiment){&faint_climb, 0, 0, RUNS, 1, true}, trial_count())
                    .regression <= 5);
}

static void many_regions_do_not_multiply_false_alarms(void **state)
{
    (void)state;
    assert_true(simulate((struct experiment){&noises[0], 0, 0, RUNS, 20, false}, trial_count() / 2)
                    .regression <= 5);
    assert_true(simulate((struct experiment){&noises[3], 0, 0, RUNS, 20, true}, trial_count() / 2)
                    .regression <= 5);
}

static void a_real_change_is_found_and_its_absence_passes(void **state)
{
    struct rates in_turn =
        simulate((struct experiment){&noises[0], 10, 5, RUNS, 1, false}, trial_count());
    struct rates paired =
        simulate((struct experiment){&noises[3], 10, 5, RUNS, 1, true}, trial_count());

    (void)state;
    assert_true(in_turn.regression >= 85 && in_turn.pass == 0 && in_turn.covered >= 93);
    assert_true(paired.regression >= 99 && paired.covered >= 93);
    assert_true(
        simulate((struct experiment){&noises[0], 0, 5, RUNS, 1, false}, trial_count()).pass >= 85);
}

static void the_runs_advised_mostly_settle_it(void **state)
{
    int advised = 0, settled = 0;
    uint64_t random = 1;

    (void)state;
    while (advised < 200) {
        struct experiment experiment = {&noises[0], 0, 1, 10, 1, true};
        json_t *first = try_once(&experiment, &random);

        if (compared_number(first, "status") == 2) {
            experiment.runs = (size_t)compared_number(first, "runs_needed");
            assert_in_range(experiment.runs, 20, MOST_RUNS);

            json_t *second = try_once(&experiment, &random);
            advised++;
            settled += compared_number(second, "status") == 0;
            json_decref(second);
        }
        json_decref(first);
    }
    if (getenv("TRIALS"))
        print_message("the runs advised settled %d of %d\n", settled, advised);
    assert_in_range(settled, 120, 190);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_build_seldom_raises_an_alarm),
        cmocka_unit_test(drift_too_faint_to_see_takes_pairs_or_a_limit_above_it),
        cmocka_unit_test(many_regions_do_not_multiply_false_alarms),
        cmocka_unit_test(a_real_change_is_found_and_its_absence_passes),
        cmocka_unit_test(the_runs_advised_mostly_settle_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
