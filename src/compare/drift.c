/* Two series that were run one after the other differ by whatever the machine did meanwhile, and
 * more runs do not average that away. Each is taken as independent noise on a level that walks at
 * random. Its cosine components are then independent, and the slow ones are the larger the more
 * the level walks, so they tell how likely each amount of walking is. */
#include "statistics.h"

#include <math.h>
#include <sys/param.h>

/* A longer series is cut into this many batches, which also absorb short-lived correlation. */
enum { MOST_BATCHES = 32, FEWEST_RUNS = 4 };

/* The variance of the walk over a whole series, over that of the mean's noise. */
static const double walks[] = {10, 30, 100, 300, 1000, 3000, 1e5};

struct spectrum {
    size_t count; /* of components: one less than the batches */
    double runs;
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

/* Returns 0 unless a walk explains the runs better than noise alone does. */
static double variance_with_walk(const struct spectrum spectra[2])
{
    const size_t kinds = COUNT_OF(walks);
    struct fit still = fit_both(spectra, 0);
    double odds = 0, variance = 0;

    for (size_t i = 0; i < kinds; i++) {
        struct fit fit = fit_both(spectra, walks[i]);
        double weight = exp(fit.log_likelihood - still.log_likelihood) / (double)kinds;

        odds += weight;
        variance += weight * fit.variance;
    }
    if (!(odds > 1))
        return 0;
    return still.variance + (1 - 1 / odds) * (variance / odds - still.variance);
}

struct contrast contrast_in_sequence(struct runs base, struct runs changed)
{
    struct contrast contrast = contrast_independent(base, changed);
    struct spectrum spectra[2];

    if (MIN(base.count, changed.count) < FEWEST_RUNS || !contrast_is_noisy(&contrast))
        return contrast;
    spectrum_of(base, &spectra[0]);
    spectrum_of(changed, &spectra[1]);

    double independent = contrast.base_variance + contrast.changed_variance;
    contrast.drift_factor = fmax(1, variance_with_walk(spectra) / independent);
    contrast.base_variance *= contrast.drift_factor;
    contrast.changed_variance *= contrast.drift_factor;
    return contrast;
}
