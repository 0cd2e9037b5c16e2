/* One series' mean, deviation and quartiles. */
#include "compare/statistics.h"

#include <math.h>
#include <stdlib.h>

/* Summed as distances from the first, so that equal values have no rounding to differ by. */
double runs_mean(struct runs runs)
{
    double sum = 0;

    for (size_t i = 1; i < runs.count; i++)
        sum += runs.values[i] - runs.values[0];
    return runs.values[0] + sum / (double)runs.count;
}

double runs_variance(struct runs runs)
{
    double mean = runs_mean(runs), sum = 0;

    for (size_t i = 0; i < runs.count; i++)
        sum += (runs.values[i] - mean) * (runs.values[i] - mean);
    return runs.count > 1 ? sum / (double)(runs.count - 1) : 0;
}

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static double quantile(struct runs sorted, double share)
{
    double place = share * (double)(sorted.count - 1);
    double below = sorted.values[(size_t)floor(place)], above = sorted.values[(size_t)ceil(place)];

    return below + (above - below) * (place - floor(place));
}

static size_t count_outliers(struct runs sorted)
{
    double low = quantile(sorted, 0.25), high = quantile(sorted, 0.75), reach = 1.5 * (high - low);
    size_t count = 0;

    for (size_t i = 0; i < sorted.count; i++)
        count += sorted.values[i] < low - reach || sorted.values[i] > high + reach;
    return count;
}

struct summary_statistics summary_statistics_of(const double *values, size_t count)
{
    struct summary_statistics stats = {
        .min = NAN, .median = NAN, .mean = NAN, .max = NAN, .deviation = NAN};
    double *known = must_alloc(count, sizeof *known);

    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            known[stats.count++] = values[i];
    if (stats.count) {
        struct runs sorted = {known, stats.count};

        qsort(known, stats.count, sizeof *known, compare_values);
        stats.min = known[0];
        stats.median = quantile(sorted, 0.5);
        stats.mean = runs_mean(sorted);
        stats.max = known[stats.count - 1];
        stats.deviation = stats.count > 1 ? sqrt(runs_variance(sorted)) : NAN;
        stats.outliers = count_outliers(sorted);
    }
    free(known);
    return stats;
}
