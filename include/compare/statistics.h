/* Statistics over runs: the summary of one series, how far two means can be trusted, and what
 * follows for their ratio. */
#pragma once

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

struct summary_statistics {
    size_t count;                  /* of the values that are not NAN */
    double min, median, mean, max; /* NAN if there are none */
    double deviation;              /* the sample's; NAN with fewer than two */
    size_t outliers;               /* more than 1.5 interquartile ranges outside the quartiles */
};

struct summary_statistics summary_statistics_of(const double *values, size_t count);

struct two_means {
    double base, changed;                               /* the means */
    double base_variance, changed_variance, covariance; /* of the means */
    double freedom;
    double drift_factor; /* by how much the variances were raised for drift; 1 if not at all */
};

/* Welch's, for runs that are independent. A side with one run takes the other's variance. */
struct two_means two_means_independent(struct runs base, struct runs changed);
/* The same, with more variance as far as neighbouring runs resemble each other. */
struct two_means two_means_in_sequence(struct runs base, struct runs changed);
/* Both have the same number of runs. */
struct two_means two_means_paired(struct runs base, struct runs changed);

bool two_means_are_noisy(const struct two_means *means);
/* The standard error of changed - ratio * base. */
double two_means_error(const struct two_means *means, double ratio);
/* Fieller's interval for changed / base, with this much left in each tail. The high end is
 * infinite if the base cannot be told from zero. */
void two_means_ratio_interval(const struct two_means *means, double tail, double *low,
                              double *high);
