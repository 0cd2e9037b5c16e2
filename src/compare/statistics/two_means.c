/* The ratio of two means. */
#include "compare/statistics.h"

#include <math.h>

static double square(double value)
{
    return value * value;
}

static double ratio_of(const struct contrast *contrast)
{
    return contrast->base > 0 && contrast->changed > 0 ? contrast->changed / contrast->base : 1;
}

struct contrast contrast_independent(struct runs base, struct runs changed)
{
    double base_count = (double)base.count, changed_count = (double)changed.count;
    struct contrast contrast = {
        .base = runs_mean(base),
        .changed = runs_mean(changed),
        .base_variance = runs_variance(base.count > 1 ? base : changed) / base_count,
        .changed_variance = runs_variance(changed.count > 1 ? changed : base) / changed_count,
        .freedom = fmax(1, base_count + changed_count - 2),
        .drift_factor = 1};
    double base_part = square(ratio_of(&contrast)) * contrast.base_variance;
    double whole = base_part + contrast.changed_variance;

    if (base.count > 1 && changed.count > 1 && whole > 0)
        contrast.freedom = 1 / (square(base_part / whole) / (base_count - 1) +
                                square(1 - base_part / whole) / (changed_count - 1));
    return contrast;
}

struct contrast contrast_paired(struct runs base, struct runs changed)
{
    struct contrast contrast = contrast_independent(base, changed);
    double count = (double)base.count;

    contrast.freedom = fmax(1, count - 1);
    for (size_t i = 0; i < base.count; i++)
        contrast.covariance +=
            (base.values[i] - contrast.base) * (changed.values[i] - contrast.changed);
    contrast.covariance /= contrast.freedom * count;
    return contrast;
}

bool contrast_is_noisy(const struct contrast *contrast)
{
    return contrast->base_variance > 0 || contrast->changed_variance > 0;
}

double contrast_error(const struct contrast *contrast, double ratio)
{
    return sqrt(fmax(0, contrast->changed_variance - 2 * ratio * contrast->covariance +
                            square(ratio) * contrast->base_variance));
}

/* The ratios r for which |changed - r * base| is within t errors. They are found as distances from
 * the observed ratio, since counts in the billions may vary by ones. */
void contrast_interval(const struct contrast *contrast, double tail, double *low, double *high)
{
    double t2 = square(student_quantile(tail, contrast->freedom));

    if (contrast->base <= 0) {
        *low = square(contrast->changed) > t2 * contrast->changed_variance ? INFINITY : 0;
        *high = INFINITY;
        return;
    }

    double ratio = contrast->changed / contrast->base;
    double a = square(contrast->base) - t2 * contrast->base_variance;
    double b = t2 * (ratio * contrast->base_variance - contrast->covariance);
    double c = t2 * square(contrast_error(contrast, ratio));
    double root = sqrt(b * b + a * c); /* NAN if every ratio fits, which fmax passes over */

    *low = fmax(0, a > 0 ? ratio + (b - root) / a : b > 0 ? ratio - c / (b + root) : 0);
    *high = a > 0 ? ratio + (b + root) / a : INFINITY;
}
