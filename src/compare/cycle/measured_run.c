/* Taking a reading: the tracer counts regions and named events, and a family the metrics' inputs.
 */
#include "measured_run.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

bool runs_undisturbed(const struct cycle_request *request)
{
    return !request->tracer.region_count && !request->tracer.counters->is_exact;
}

const struct metric *metric_named(const struct cycle_request *request, const char *name)
{
    array_each (event, &request->tracer.counters->events)
        if (strcmp(event->name, name) == 0)
            return NULL;
    return metric_find(name);
}

/* ---- The metrics' inputs ---- */

/* The metrics that are there by default would take turns on the counters with the events that the
 * user named, and make estimates of those. */
static bool must_leave_hardware(const struct cycle_request *request)
{
    bool names_hardware = false;

    array_each (event, &request->tracer.counters->events)
        names_hardware |= !event->unavailable && event->enabled_column && !event->is_sampled;
    return names_hardware && !request->metrics_were_chosen;
}

static bool needs_hardware(const struct cycle_request *request)
{
    for (size_t i = 0; i < request->metric_count; i++) {
        const struct metric *metric = metric_named(request, request->metrics[i]);
        if (metric && metric_needs_hardware(metric))
            return true;
    }
    return false;
}

/* This process never execs, so its counters start only in the program. */
static struct inherited_counters *follow_program(const struct cycle_request *request)
{
    struct inherited_counters *family =
        inherited_new(needs_hardware(request) && !must_leave_hardware(request));
    struct error refusal;

    if (!inherited_follow(family, 0, 0, true, NULL, 0, &refusal))
        say_verbose("%s", refusal.text); /* its counts will be missing, with this reason */
    return family;
}

static void fill_gap(struct metric_counts *counts, enum metric_input input, uint64_t value)
{
    if (counts->of[input].certainty == VALUE_MISSING)
        metric_counts_set(counts, input, value);
}

static bool gather_inputs(struct inherited_counters *family, const struct result *result,
                          struct metric_counts *counts, struct error *err)
{
    struct rusage usage;

    if (!inherited_stop(family, err))
        return false;
    if (getrusage(RUSAGE_CHILDREN, &usage) != 0)
        return error_from_errno(err, "cannot learn what the program used");

    uint64_t user = timeval_ns(usage.ru_utime), system = timeval_ns(usage.ru_stime);
    inherited_total(family, counts);
    metric_counts_set(counts, INPUT_ELAPSED,
                      result->regions.items[0].cells[result->events.count - 1].total);
    metric_counts_set(counts, INPUT_USER_TIME, user);
    metric_counts_set(counts, INPUT_SYSTEM_TIME, system);
    fill_gap(counts, INPUT_CPU_TIME, user + system);
    fill_gap(counts, INPUT_CONTEXT_SWITCHES, (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw));
    fill_gap(counts, INPUT_PAGE_FAULTS, (uint64_t)(usage.ru_minflt + usage.ru_majflt));
    fill_gap(counts, INPUT_MAJOR_FAULTS, (uint64_t)usage.ru_majflt);
    return true;
}

/* ---- The metrics ---- */

static bool have_one_cause(const struct metric_value *a, const struct metric_value *b)
{
    return a->certainty == b->certainty && strcmp(a->reason, b->reason) == 0;
}

/* Unless an earlier metric has the same. */
static void say_cause(const metric_values *values, const struct metric_value *first)
{
    struct error names = {0};
    size_t count = 0;

    array_each (value, values) {
        if (!have_one_cause(value, first))
            continue;
        if (value < first)
            return;
        error_append(&names, "%s%s", count++ ? ", " : "", value->metric->name);
    }
    const char *estimated = count == 1 ? "an estimate" : "estimates";
    say_note("%s %s %s: %s", names.text, count == 1 ? "is" : "are",
             first->certainty == VALUE_MISSING ? "n/a" : estimated, first->reason);
}

static void add_metrics(const struct cycle_request *request, const struct metric_counts *counts,
                        struct measurements *set)
{
    metric_values values = {0};

    for (size_t i = 0; i < request->metric_count; i++) {
        const struct metric *metric = metric_named(request, request->metrics[i]);
        if (!metric)
            continue;
        struct metric_value value = metric_compute(metric, counts);
        if (metric_needs_hardware(metric) && must_leave_hardware(request))
            strcpy(value.reason, "the hardware counters are left to the events of -e; to share "
                                 "them, name the metrics in --metrics");
        array_push(&values, value);
    }
    array_each (value, &values) {
        measurements_add_metric(set, value);
        if (value->certainty != VALUE_MEASURED && *value->reason)
            say_cause(&values, value);
    }
    array_free(&values);
}

static bool read_metrics(const struct cycle_request *request, struct inherited_counters *family,
                         const struct result *result, struct measurements *set, struct error *err)
{
    struct metric_counts counts;

    metric_counts_init(&counts);
    bool ok = gather_inputs(family, result, &counts, err);
    if (ok)
        add_metrics(request, &counts, set);
    metric_counts_free(&counts);
    return ok;
}

/* ---- The run ---- */

static bool measure(const struct cycle_request *request, enum side side,
                    struct inherited_counters *family, struct result *result,
                    struct reading *reading)
{
    struct tracer_request tracer = request->tracer;

    tracer.command = request->commands[side];
    enum tracer_outcome outcome = tracer_run(&tracer, result, &reading->failure);
    reading->exit_status = result->exit_status;
    /* A program that failed is the better explanation of a region that never appeared. */
    if (outcome != TRACER_FAILED && result->exit_status > 0)
        return true;
    if (outcome != TRACER_DONE)
        return false;

    result_describe_machine(&result->machine);
    measurements_add_result(&reading->set, result);
    reading->may_be_parallel = result->used_threads || result->used_children;
    request->say_notes(result, request->tracer.counters);
    return !family || read_metrics(request, family, result, &reading->set, &reading->failure);
}

void reading_take(const struct cycle_request *request, enum side side, struct reading *reading)
{
    struct inherited_counters *family = runs_undisturbed(request) ? follow_program(request) : NULL;
    struct result result = {0};

    reading->has_failed = !measure(request, side, family, &result, reading);
    result_free(&result);
    inherited_free(family);
}
