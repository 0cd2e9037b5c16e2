/* Two series that were run one after the other differ by whatever the machine did meanwhile, and
 * more runs do not average that away. The level under the noise may walk at random, or climb at a
 * steady rate. Either makes a series' slow cosine components larger than its fast ones, so they
 * tell how likely each amount of drift is. The variance is averaged over those amounts. */
#include "compare/statistics.h"

#include <math.h>
#include <sys/param.h>

/* A longer series is cut into this many batches, which also absorb short-lived correlation. */
enum { MOST_BATCHES = 32, FEWEST_RUNS = 4 };

/* The variance of the walk over a whole series, over that of the mean's noise. */
static const double walks[] = {3, 10, 30, 100, 300, 1000, 1e4};
/* The power of a ramp, over that of the noise in one component. */
static const double ramps[] = {1, 3, 10, 30, 100};

/* Until drift explains the runs this well, beside noise alone, none is allowed for. It is below 1
 * because drift that is too slight to show still moves a mean. tests/compare/compare_noise_test.c
 * has what it does to false alarms and to the intervals' width. */
#define LEAST_ODDS 0.35

struct spectrum {
    size_t count; /* of components: one less than the batches */
    double runs;
    double slope; /* the slowest component, with its sign */
    double power[MOST_BATCHES];
    double gain[MOST_BATCHES]; /* how much of the walk shows in each */
};

static void spectrum_of(struct runs runs, struct spectrum *spectrum)
{
    size_t batches = MIN(runs.count, MOST_BATCHES);
    double mean = runs_mean(runs), k = (double)batches, sums[MOST_BATCHES] = {0};

    for (size_t batch = 0; batch < batches; batch++) {
        size_t from = batch * runs.count / batches, to = (batch + 1) * runs.count / batches;
        for (size_t i = from; i < to; i++)
            sums[batch] += runs.values[i] - mean;
        sums[batch] /= sqrt((double)(to - from)); /* so that its variance is one run's */
    }
    spectrum->count = batches - 1;
    spectrum->runs = (double)runs.count;
    for (size_t j = 0; j < spectrum->count; j++) {
        double angle = M_PI * (double)(j + 1) / k, twice_cosine = 2 * cos(angle);
        double wave = cos(angle / 2), before = wave, sum = 0;

        for (size_t batch = 0; batch < batches; batch++) {
            double next = twice_cosine * wave - before;
            sum += sums[batch] * wave;
            before = wave;
            wave = next;
        }
        if (j == 0)
            spectrum->slope = sum * sqrt(2 / k);
        spectrum->power[j] = 2 * sum * sum / k;
        spectrum->gain[j] = 1 / (k * k * (2 - twice_cosine));
    }
}

struct fit {
    double log_likelihood;
    double variance; /* of the mean, about the level where the two series meet */
};

static struct fit fit_walk(const struct spectrum *spectrum, double walk)
{
    double count = (double)spectrum->count, noise = 0, scales = 1;

    for (size_t j = 0; j < spectrum->count; j++) {
        double scale = 1 + walk * spectrum->gain[j];
        noise += spectrum->power[j] / scale / count;
        scales *= scale;
    }
    if (noise <= 0)
        return (struct fit){0};
    return (struct fit){-(log(scales) + count * log(noise)) / 2,
                        noise * (1 + walk / 3) / spectrum->runs};
}

static struct fit fit_both(const struct spectrum spectra[2], double walk)
{
    struct fit first = fit_walk(&spectra[0], walk), second = fit_walk(&spectra[1], walk);

    return (struct fit){first.log_likelihood + second.log_likelihood,
                        first.variance + second.variance};
}

/* One ramp through both series. Its likelihood is relative to that of none. Between their middles
 * it climbs by about 2.45 times its component, over the root of the runs. */
static struct fit fit_ramp(const struct spectrum spectra[2], double ramp)
{
    double count = (double)(spectra[0].count + spectra[1].count);
    double runs = 2 / (1 / spectra[0].runs + 1 / spectra[1].runs);
    double shared = pow(spectra[0].slope + spectra[1].slope, 2) / 2, all = 0;

    for (size_t side = 0; side < 2; side++)
        for (size_t j = 0; j < spectra[side].count; j++)
            all += spectra[side].power[j];

    double part = ramp / (1 + ramp); /* of the shared power, which is the ramp's */
    double noise = (all - part * shared) / count;
    return (struct fit){-(log1p(ramp) + count * log(noise * count / all)) / 2,
                        (2 * noise + 6 * part * (part * shared + noise)) / runs};
}

/* Of the difference of the means; 0 if the runs speak against drift. */
static double variance_with_drift(const struct spectrum spectra[2])
{
    const size_t kinds = COUNT_OF(walks) + COUNT_OF(ramps);
    struct fit still = fit_both(spectra, 0);
    double odds = 0, variance = 0;

    for (size_t i = 0; i < kinds; i++) {
        bool is_walk = i < COUNT_OF(walks);
        struct fit fit =
            is_walk ? fit_both(spectra, walks[i]) : fit_ramp(spectra, ramps[i - COUNT_OF(walks)]);
        double weight =
            exp(fit.log_likelihood - (is_walk ? still.log_likelihood : 0)) / (double)kinds;

        odds += weight;
        variance += weight * fit.variance;
    }
    if (!(odds > LEAST_ODDS))
        return 0;
    return still.variance + (1 - LEAST_ODDS / odds) * (variance / odds - still.variance);
}

struct two_means two_means_in_sequence(struct runs base, struct runs changed)
{
    struct two_means means = two_means_independent(base, changed);
    struct spectrum spectra[2];

    if (MIN(base.count, changed.count) < FEWEST_RUNS || !two_means_are_noisy(&means))
        return means;
    spectrum_of(base, &spectra[0]);
    spectrum_of(changed, &spectra[1]);

    double independent = means.base_variance + means.changed_variance;
    means.drift_factor = fmax(1, variance_with_drift(spectra) / independent);
    means.base_variance *= means.drift_factor;
    means.changed_variance *= means.drift_factor;
    return means;
}
