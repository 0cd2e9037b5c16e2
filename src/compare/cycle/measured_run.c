#include "measured_run.h"

#include "compare/readers.h"
#include "linux/perf/inherited.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

bool runs_undisturbed(const struct cycle_request *request)
{
    return !request->has_regions && !request->counters->is_exact;
}

const struct metric *metric_named(const struct cycle_request *request, const char *name)
{
    array_each (event, &request->counters->events)
        if (strcmp(event->name, name) == 0)
            return NULL;
    return metric_find(name);
}

/* ---- The metrics' inputs ---- Inherited counters count them, beside what `measure` counts. */

/* The metrics that are there by default would take turns on the counters with the events that the
 * user named, and make estimates of those. */
static bool must_leave_hardware(const struct cycle_request *request)
{
    bool names_hardware = false;

    array_each (event, &request->counters->events)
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
    struct inherited_counters *inherited =
        inherited_new(needs_hardware(request) && !must_leave_hardware(request));
    struct error refusal;

    if (!inherited_follow(inherited, 0, 0, true, NULL, 0, &refusal))
        say_verbose("%s", refusal.text); /* its counts will be missing, with this reason */
    return inherited;
}

static void fill_gap(struct metric_counts *counts, enum metric_input input, uint64_t value)
{
    if (counts->of[input].certainty == VALUE_MISSING)
        metric_counts_set(counts, input, value);
}

static bool gather_inputs(struct inherited_counters *inherited, const struct result *result,
                          struct metric_counts *counts, struct error *err)
{
    struct rusage usage;

    if (!inherited_stop(inherited, err))
        return false;
    if (getrusage(RUSAGE_CHILDREN, &usage) != 0)
        return error_from_errno(err, "cannot learn what the program used");

    uint64_t user = timeval_ns(usage.ru_utime), system = timeval_ns(usage.ru_stime);
    inherited_total(inherited, counts);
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

static void compute_metrics(const struct cycle_request *request, const struct metric_counts *counts,
                            metric_values *values)
{
    for (size_t i = 0; i < request->metric_count; i++) {
        const struct metric *metric = metric_named(request, request->metrics[i]);
        if (!metric)
            continue;
        struct metric_value value = metric_compute(metric, counts);
        if (metric_needs_hardware(metric) && must_leave_hardware(request))
            strcpy(value.reason, "the hardware counters are left to the events of -e; to share "
                                 "them, name the metrics in --metrics");
        array_push(values, value);
    }
    array_each (value, values)
        if (value->certainty != VALUE_MEASURED && *value->reason)
            say_cause(values, value);
}

static bool read_metrics(const struct cycle_request *request, struct inherited_counters *inherited,
                         const struct result *result, metric_values *values, struct error *err)
{
    struct metric_counts counts;

    metric_counts_init(&counts);
    bool ok = gather_inputs(inherited, result, &counts, err);
    if (ok)
        compute_metrics(request, &counts, values);
    metric_counts_free(&counts);
    return ok;
}

/* ---- The run ---- */

static bool has_succeeded(const struct measured_run *run)
{
    return !run->has_failed && run->exit_status <= 0;
}

static bool save(const struct measured_run *run, const metric_values *metrics,
                 const struct result *result, int fd)
{
    FILE *out = fdopen(fd, "w");

    if (!out)
        return false;
    fwrite(run, sizeof *run, 1, out);
    if (has_succeeded(run)) {
        array_each (value, metrics)
            fwrite(value, sizeof *value, 1, out);
        result_write_json(result, out);
    }

    bool ok = !ferror(out);
    return fclose(out) == 0 && ok;
}

bool measured_run_save_failure(const struct error *failure, int fd)
{
    return save(&(struct measured_run){.has_failed = true, .failure = *failure}, NULL, NULL, fd);
}

bool measure_run(const struct cycle_request *request, enum side side, int fd)
{
    struct inherited_counters *inherited =
        runs_undisturbed(request) ? follow_program(request) : NULL;
    struct measured_run run = {0};
    struct result result = {0};
    metric_values metrics = {0};

    run.has_failed =
        !request->measure(request->context, request->commands[side], &result, &run.failure);
    run.exit_status = result.exit_status;
    run.may_be_parallel = result.used_threads || result.used_children;
    if (has_succeeded(&run) && inherited)
        run.has_failed = !read_metrics(request, inherited, &result, &metrics, &run.failure);
    run.metric_count = metrics.count;
    result_describe_machine(&result.machine);

    bool ok = save(&run, &metrics, &result, fd);
    array_free(&metrics);
    result_free(&result);
    inherited_free(inherited);
    return ok;
}

bool measured_run_load(struct measured_run *run, int fd)
{
    off_t size = lseek(fd, 0, SEEK_END);

    if (size < (off_t)sizeof *run)
        return false;

    struct measured_run *saved = must_alloc((size_t)size + 1, 1);
    bool ok = pread(fd, saved, (size_t)size, 0) == size;
    if (ok)
        *run = *saved;
    if (ok && has_succeeded(run)) {
        struct metric_value *metrics = (void *)(saved + 1);

        run->has_failed = !measurements_read_json(
            "its result", (char *)(metrics + run->metric_count), &run->set, &run->failure);
        for (size_t i = 0; i < run->metric_count; i++)
            measurements_add_metric(&run->set, &metrics[i]);
    }
    free(saved);
    return ok;
}
