/* Student's distribution, which libm lacks. */
#include "compare/statistics.h"

#include <math.h>

enum { MOST_STEPS = 1000 };
#define PRECISION 1e-12

static double log_beta(double a, double b)
{
    return lgamma(a) + lgamma(b) - lgamma(a + b);
}

/* The regularised incomplete beta function as a continued fraction, summed from the front. It
 * settles quickly where x is below (a + 1) / (a + b + 2). */
static double incomplete_beta(double x, double a, double b)
{
    double numerators = 1, denominators = 0, fraction = 1;

    for (int step = 1; step < MOST_STEPS; step++) {
        double m = floor(step / 2.0);
        double term = step % 2 ? -(a + m) * (a + b + m) : m * (b - m);

        term *= x / ((a + step - 1) * (a + step));
        denominators = 1 / (1 + term * denominators);
        numerators = 1 + term / numerators;
        fraction *= numerators * denominators;
        if (fabs(numerators * denominators - 1) < PRECISION)
            break;
    }
    return exp(a * log(x) + b * log1p(-x) - log_beta(a, b)) / (a * fraction);
}

double student_tail(double t, double freedom)
{
    double a = freedom / 2, b = 0.5, x = freedom / (freedom + t * t);
    double both_tails =
        x < (a + 1) / (a + b + 2) ? incomplete_beta(x, a, b) : 1 - incomplete_beta(1 - x, b, a);

    return t >= 0 ? both_tails / 2 : 1 - both_tails / 2;
}

/* Newton's method. The tail is convex, so from zero the steps never overshoot. */
double student_quantile(double tail, double freedom)
{
    double peak = exp(-log_beta(freedom / 2, 0.5)) / sqrt(freedom), t = 0;

    for (int step = 0; step < MOST_STEPS; step++) {
        double density = peak * pow(1 + t * t / freedom, -(freedom + 1) / 2);
        double move = (student_tail(t, freedom) - tail) / density;

        t += move;
        if (move <= 1e-7 * t)
            break;
    }
    return t;
}
