/* From readings to counts.
 *
 * The kernel's time_enabled is of no use here: an event for one CPU, or for one kind of core, is
 * enabled while its thread runs anywhere. What a count should have covered is the CPU time of the
 * same threads, and that, like the running times, can simply be added and subtracted. */
#include "recipes.h"

#include <math.h>
#include <stdlib.h>

/* Events are switched on and off one after another, so even those that never wait miss a little. */
#define WHOLE_SHARE 0.99

void input_tally_take(struct input_tally *tally, const struct input_event *event, uint64_t count,
                      uint64_t running_ns)
{
    int64_t amount = (int64_t)(count * event->scale);

    for (unsigned input = 0; input < METRIC_INPUTS; input++) {
        if (event->adds_to & INPUT_BIT(input))
            tally->sums[input] += amount;
        if (event->takes_from & INPUT_BIT(input))
            tally->sums[input] -= amount;
        if (event->times & INPUT_BIT(input))
            tally->running_ns[input] += (int64_t)running_ns;
    }
}

void input_tally_add(struct input_tally *tally, const struct input_tally *other, int sign)
{
    for (unsigned input = 0; input < METRIC_INPUTS; input++) {
        tally->sums[input] += sign * other->sums[input];
        tally->running_ns[input] += sign * other->running_ns[input];
    }
}

static void report_input(const struct input_tally *tally, enum metric_input input,
                         struct metric_counts *out)
{
    int64_t sum = tally->sums[input], running = tally->running_ns[input];
    double on_cpu = (double)tally->running_ns[INPUT_CPU_TIME];

    if (sum < 0) {
        metric_counts_lose(out, input, "it is a difference of counts, and came out below 0");
    } else if (input < FIRST_HARDWARE_INPUT || (double)running >= on_cpu * WHOLE_SHARE) {
        metric_counts_set(out, input, (uint64_t)sum);
    } else if (running <= 0) {
        metric_counts_lose(out, input, INPUT_NEVER_SCHEDULED);
    } else {
        double share = (double)running / on_cpu;
        char *reason = text_format("scaled up from the %.2g%% of the time in which its counters "
                                   "had their turn",
                                   share * 100);
        metric_counts_estimate(out, input, (uint64_t)llround((double)sum / share), reason);
        free(reason);
    }
}

void input_tally_report(const struct input_tally *tally, const struct input_plan *plan,
                        input_set known, const char *why_not, struct metric_counts *out)
{
    out->vendor = plan->absent.vendor;
    if (!(known & plan->counted & INPUT_BIT(INPUT_CPU_TIME))) /* nothing could be scaled */
        known &= INPUT_BIT(FIRST_HARDWARE_INPUT) - 1;
    for (unsigned input = 0; input < METRIC_INPUTS; input++) {
        if (known & plan->counted & INPUT_BIT(input))
            report_input(tally, input, out);
        else if (plan->counted & INPUT_BIT(input))
            metric_counts_lose(out, input, why_not);
        else if (plan->absent.of[input].reason)
            metric_counts_lose(out, input, plan->absent.of[input].reason);
    }
}
