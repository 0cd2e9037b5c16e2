/* The ratio of two means. */
#include "compare/statistics.h"

#include <math.h>

static double square(double value)
{
    return value * value;
}

static double ratio_of(const struct two_means *means)
{
    return means->base > 0 && means->changed > 0 ? means->changed / means->base : 1;
}

struct two_means two_means_independent(struct runs base, struct runs changed)
{
    double base_count = (double)base.count, changed_count = (double)changed.count;
    struct two_means means = {
        .base = runs_mean(base),
        .changed = runs_mean(changed),
        .base_variance = runs_variance(base.count > 1 ? base : changed) / base_count,
        .changed_variance = runs_variance(changed.count > 1 ? changed : base) / changed_count,
        .freedom = fmax(1, base_count + changed_count - 2),
        .drift_factor = 1};
    double base_part = square(ratio_of(&means)) * means.base_variance;
    double whole = base_part + means.changed_variance;

    if (base.count > 1 && changed.count > 1 && whole > 0)
        means.freedom = 1 / (square(base_part / whole) / (base_count - 1) +
                             square(1 - base_part / whole) / (changed_count - 1));
    return means;
}

struct two_means two_means_paired(struct runs base, struct runs changed)
{
    struct two_means means = two_means_independent(base, changed);
    double count = (double)base.count;

    means.freedom = fmax(1, count - 1);
    for (size_t i = 0; i < base.count; i++)
        means.covariance += (base.values[i] - means.base) * (changed.values[i] - means.changed);
    means.covariance /= means.freedom * count;
    return means;
}

bool two_means_are_noisy(const struct two_means *means)
{
    return means->base_variance > 0 || means->changed_variance > 0;
}

double two_means_error(const struct two_means *means, double ratio)
{
    return sqrt(fmax(0, means->changed_variance - 2 * ratio * means->covariance +
                            square(ratio) * means->base_variance));
}

/* The ratios r for which |changed - r * base| is within t errors. They are found as distances from
 * the observed ratio, since counts in the billions may vary by ones. */
void two_means_ratio_interval(const struct two_means *means, double tail, double *low, double *high)
{
    double t2 = square(student_quantile(tail, means->freedom));

    if (means->base <= 0) {
        *low = square(means->changed) > t2 * means->changed_variance ? INFINITY : 0;
        *high = INFINITY;
        return;
    }

    double ratio = means->changed / means->base;
    double a = square(means->base) - t2 * means->base_variance;
    double b = t2 * (ratio * means->base_variance - means->covariance);
    double c = t2 * square(two_means_error(means, ratio));
    double root = sqrt(b * b + a * c); /* NAN if every ratio fits, which fmax passes over */

    *low = fmax(0, a > 0 ? ratio + (b - root) / a : b > 0 ? ratio - c / (b + root) : 0);
    *high = a > 0 ? ratio + (b + root) / a : INFINITY;
}
