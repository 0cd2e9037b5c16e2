/* `report --json`: the facts, the threads and the timelines. */
#include "json.h"

#include <math.h>
#include <stdlib.h>

enum { EXPORT_VERSION = 1 };

bool export_has(struct json *json, const struct profile *profile, enum profile_part part,
                const char *key)
{
    if (profile->why_missing[part])
        json_put_text(json, key, NULL);
    return !profile->why_missing[part];
}

static void export_run(struct json *json, const struct profile *profile)
{
    json_put_number(json, "fnstat_report", EXPORT_VERSION);
    result_write_command(json, &profile->command, profile->attached_pid, profile->exit_status);
    json_put_if(json, "started_at", profile->started_at > 0, (uint64_t)profile->started_at);
    json_put_number(json, "duration_ns", profile->duration_ns);
    result_write_machine(json, &profile->machine);
    json_put_text(json, "cpu_vendor", metric_vendor_name(profile->counts.vendor));
    result_write_objects(json, &profile->objects);
}

static void export_sampling(struct json *json, const struct profile *profile)
{
    json_put_text(json, "event", profile->event);
    json_put_number(json, "frequency", profile->frequency);
    json_put_text(json, "callgraph", profile->callgraph);
    json_put_number(json, "sample_ns", profile->sample_ns);
    json_put_number(json, "samples", profile->samples.count);
    json_put_number(json, "lost_samples", profile->lost_samples);
    json_put_number(json, "lost_records", profile->lost_records);
    json_put_texts(json, "regions", &profile->regions, JSON_ONE_LINE);
    json_put_number(json, "samples_outside", profile->samples_outside);
}

static void export_words(struct json *json, const struct profile *profile)
{
    text_list observations = {0};

    profile_observe(profile, &observations);
    json_put_texts(json, "observations", &observations, JSON_LINES);
    text_list_free(&observations);

    json_put_texts(json, "notes", &profile->notes, JSON_LINES);
    json_open(json, "missing", '{', JSON_LINES);
    for (enum profile_part part = 0; part < PROFILE_PARTS; part++)
        if (profile->why_missing[part])
            json_put_text(json, profile_part_name(part), profile->why_missing[part]);
    json_close(json, '}');
}

static void export_metrics(struct json *json, const struct metric_counts *counts)
{
    metric_values values = {0};

    metric_compute_all(counts, &values);
    json_open(json, "metrics", '{', JSON_LINES);
    array_each (value, &values) {
        json_open(json, value->metric->name, '{', JSON_ONE_LINE);
        json_put_real(json, "value", value->certainty == VALUE_MISSING ? NAN : value->value);
        json_put_bool(json, "estimated", value->certainty == VALUE_ESTIMATED);
        json_put_text(json, "reason", value->certainty == VALUE_MEASURED ? NULL : value->reason);
        json_close(json, '}');
    }
    json_close(json, '}');
    array_free(&values);
}

/* A thread's leaves out what is missing, or many threads would repeat it at length. */
static void export_counts(struct json *json, const struct metric_counts *counts, bool is_thread)
{
    json_open(json, "counts", '{', JSON_LINES);
    for (enum metric_input input = 0; input < METRIC_INPUTS; input++) {
        const struct metric_count *count = &counts->of[input];
        bool is_missing = count->certainty == VALUE_MISSING;

        if (is_thread && is_missing)
            continue;
        json_open(json, metric_input_name(input), '{', JSON_ONE_LINE);
        json_put_if(json, "value", !is_missing, count->value);
        json_put_bool(json, "estimated", count->certainty == VALUE_ESTIMATED);
        if (!is_thread)
            json_put_text(json, "reason",
                          is_missing && !count->reason ? "not counted" : count->reason);
        json_close(json, '}');
    }
    json_close(json, '}');
}

static void export_states(struct json *json, const struct profile *profile,
                          const struct state_times *times)
{
    if (!export_has(json, profile, PART_STATES, "states_ns"))
        return;
    json_open(json, "states_ns", '{', JSON_ONE_LINE);
    for (enum thread_state state = 0; state < THREAD_STATES; state++)
        json_put_if(json, profile_state_name(state),
                    times->ns[state] || profile_tells_state(profile, state), times->ns[state]);
    json_close(json, '}');
}

static void export_threads(struct json *json, const struct profile *profile)
{
    struct state_times *times = profile_thread_times(profile);
    uint64_t *samples = must_alloc(profile->threads.count, sizeof *samples);

    array_each (sample, &profile->samples)
        samples[sample->thread]++;
    json_open(json, "threads", '[', JSON_LINES);
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct profile_thread *thread = &profile->threads.items[i];

        json_open(json, NULL, '{', JSON_LINES);
        json_put_number(json, "pid", (uint64_t)thread->pid);
        json_put_number(json, "tid", (uint64_t)thread->tid);
        json_put_text(json, "name", thread->name);
        json_put_number(json, "began_ns", thread->began_ns);
        json_put_number(json, "ended_ns", thread->ended_ns);
        json_put_number(json, "samples", samples[i]);
        export_states(json, profile, &times[i]);
        export_counts(json, &thread->counts, true);
        json_close(json, '}');
    }
    json_close(json, ']');
    free(samples);
    free(times);
}

static void export_slices(struct json *json, const struct profile *profile)
{
    struct profile_timeline timeline;

    profile_slice_up(profile, &timeline);
    json_put_number(json, "slice_ns", timeline.slice_ns);
    json_open(json, "samples", '[', JSON_ONE_LINE);
    for (size_t i = 0; i < timeline.count; i++)
        json_put_number(json, NULL, timeline.slices[i].samples);
    json_close(json, ']');

    if (!export_has(json, profile, PART_STATES, "cores_in_use"))
        return;
    json_open(json, "cores_in_use", '[', JSON_ONE_LINE);
    for (size_t i = 0; i < timeline.count; i++) {
        const struct profile_slice *slice = &timeline.slices[i];
        double cores = slice->ns[STATE_ON_CPU] / (double)slice->length_ns;
        json_put_real(json, NULL, slice->ns[STATE_UNKNOWN] > 0 ? NAN : round(cores * 1000) / 1000);
    }
    json_close(json, ']');
}

static void export_readings(struct json *json, const char *key, const profile_readings *readings)
{
    json_open(json, key, '[', JSON_ONE_LINE);
    array_each (reading, readings) {
        json_open(json, NULL, '[', JSON_ONE_LINE);
        json_put_number(json, NULL, reading->time_ns);
        json_put_number(json, NULL, reading->value);
        json_close(json, ']');
    }
    json_close(json, ']');
}

static void export_timelines(struct json *json, const struct profile *profile)
{
    json_open(json, "timelines", '{', JSON_LINES);
    export_slices(json, profile);
    json_put_number(json, "reading_interval_ns", profile->reading_interval_ns);
    if (export_has(json, profile, PART_RESIDENT, "resident_bytes"))
        export_readings(json, "resident_bytes", &profile->resident_bytes);
    if (export_has(json, profile, PART_FREQUENCY, "frequency_khz"))
        export_readings(json, "frequency_khz", &profile->frequency_khz);
    json_close(json, '}');
}

void export_json(const struct profile *profile, FILE *out)
{
    struct json json = {.out = out};

    json_open(&json, NULL, '{', JSON_LINES);
    export_run(&json, profile);
    export_sampling(&json, profile);
    export_words(&json, profile);
    export_metrics(&json, &profile->counts);
    export_counts(&json, &profile->counts, false);
    json_put_if(&json, "peak_resident_bytes", profile->peak_resident_bytes > 0,
                profile->peak_resident_bytes);
    export_functions(&json, profile);
    export_threads(&json, profile);
    export_waits(&json, profile);
    export_faults(&json, profile);
    export_accesses(&json, profile);
    export_timelines(&json, profile);
    json_close(&json, '}');
}
