/* How far two means can be trusted, and what follows for their ratio. */
#ifndef FNSTAT_COMPARE_STATISTICS_H
#define FNSTAT_COMPARE_STATISTICS_H

#include "base/base.h"

/* The chance that Student's t is above `t`. */
double student_tail(double t, double freedom);
/* The inverse, for a tail of up to a half. */
double student_quantile(double tail, double freedom);

/* At least one value, and no NAN. */
struct runs {
    const double *values;
    size_t count;
};

double runs_mean(struct runs runs);
/* The sample's; 0 for one run. */
double runs_variance(struct runs runs);

struct contrast {
    double base, changed;                               /* the means */
    double base_variance, changed_variance, covariance; /* of the means */
    double freedom;
    double drift_factor; /* by how much the variances were raised for drift; 1 if not at all */
};

/* Welch's, for runs that are independent. A side with one run takes the other's variance. */
struct contrast contrast_independent(struct runs base, struct runs changed);
/* The same, with more variance as far as neighbouring runs resemble each other. */
struct contrast contrast_in_sequence(struct runs base, struct runs changed);
/* Both have the same number of runs. */
struct contrast contrast_paired(struct runs base, struct runs changed);

bool contrast_is_noisy(const struct contrast *contrast);
/* The standard error of changed - ratio * base. */
double contrast_error(const struct contrast *contrast, double ratio);
/* Fieller's interval for changed / base, with this much left in each tail. The high end is
 * infinite if the base cannot be told from zero. */
void contrast_interval(const struct contrast *contrast, double tail, double *low, double *high);

#endif
