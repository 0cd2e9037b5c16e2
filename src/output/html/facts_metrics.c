/* Metrics for a page: the whole program's, each thread's, and those of all threads of one name. */
#include "facts.h"

static void put_whole_program(struct json *json, const struct metric_counts *counts)
{
    metric_values values = {0};

    metric_compute_all(counts, &values);
    json_open(json, "metrics", '[', JSON_ONE_LINE);
    array_each (value, &values) {
        char *text = value->certainty == VALUE_MISSING ? NULL : metric_format(value);

        json_open(json, NULL, '{', JSON_ONE_LINE);
        json_put_text(json, "name", value->metric->name);
        json_put_text(json, "title", value->metric->title);
        json_put_text(json, "group", value->metric->group);
        json_put_text(json, "help", value->metric->help);
        json_put_text(json, "text", text);
        json_put_bool(json, "isEstimated", value->certainty == VALUE_ESTIMATED);
        json_put_text(json, "reason", value->reason);
        json_close(json, '}');
        free(text);
    }
    json_close(json, ']');
    array_free(&values);
}

/* What is missing is left out, since there may be many thousands of these. */
static void put_counts(struct json *json, const struct metric_counts *counts)
{
    metric_values values = {0};

    json_open(json, "counters", '{', JSON_ONE_LINE);
    for (enum metric_input input = 0; input < METRIC_INPUTS; input++)
        if (counts->of[input].certainty != VALUE_MISSING)
            json_put_number(json, metric_input_name(input), counts->of[input].value);
    json_close(json, '}');

    metric_compute_all(counts, &values);
    json_open(json, "metrics", '{', JSON_ONE_LINE);
    array_each (value, &values) {
        char *text = value->certainty == VALUE_MISSING ? NULL : metric_format(value);

        if (text)
            json_put_text(json, value->metric->name, text);
        free(text);
    }
    json_close(json, '}');

    json_open(json, "estimated", '[', JSON_ONE_LINE);
    for (enum metric_input input = 0; input < METRIC_INPUTS; input++)
        if (counts->of[input].certainty == VALUE_ESTIMATED)
            json_put_text(json, NULL, metric_input_name(input));
    array_each (value, &values)
        if (value->certainty == VALUE_ESTIMATED)
            json_put_text(json, NULL, value->metric->name);
    json_close(json, ']');
    array_free(&values);
}

struct group {
    size_t members;
    uint64_t began_ns, ended_ns;
    struct metric_counts counts;
};

/* A sum is as certain as its least certain part. The threads' times overlap, so the group's is
 * from its first birth to its last end. */
static void join(struct group *group, const struct profile_thread *thread)
{
    if (group->members++ == 0 || thread->began_ns < group->began_ns)
        group->began_ns = thread->began_ns;
    if (thread->ended_ns > group->ended_ns)
        group->ended_ns = thread->ended_ns;
    group->counts.vendor = thread->counts.vendor;
    for (enum metric_input input = 0; input < METRIC_INPUTS; input++) {
        struct metric_count *sum = &group->counts.of[input];

        sum->value += thread->counts.of[input].value;
        if (thread->counts.of[input].certainty > sum->certainty)
            sum->certainty = thread->counts.of[input].certainty;
    }
    group->counts.of[INPUT_ELAPSED].value = group->ended_ns - group->began_ns;
}

static void put_thread(struct json *json, const struct profile_thread *thread, uint32_t group)
{
    json_open(json, NULL, '{', JSON_ONE_LINE);
    json_put_number(json, "group", group);
    json_put_number(json, "pid", thread->pid);
    json_put_number(json, "tid", thread->tid);
    json_put_number(json, "beganNs", thread->began_ns);
    json_put_number(json, "endedNs", thread->ended_ns);
    put_counts(json, &thread->counts);
    json_close(json, '}');
}

void facts_put_metrics(struct json *json, const struct profile *profile)
{
    borrowed_texts names = {0}, distinct = {0};

    put_whole_program(json, &profile->counts);
    array_each (thread, &profile->threads)
        array_push(&names, thread->name);

    uint32_t *numbers = names_number(&names, &distinct);
    struct group *groups = must_alloc(distinct.count, sizeof *groups);

    json_open(json, "threads", '[', JSON_ONE_LINE);
    for (size_t i = 0; i < profile->threads.count; i++) {
        put_thread(json, &profile->threads.items[i], numbers[i]);
        join(&groups[numbers[i]], &profile->threads.items[i]);
    }
    json_close(json, ']');

    json_open(json, "groups", '[', JSON_ONE_LINE);
    for (size_t i = 0; i < distinct.count; i++) {
        json_open(json, NULL, '{', JSON_ONE_LINE);
        json_put_text(json, "name", distinct.items[i]);
        put_counts(json, &groups[i].counts);
        json_close(json, '}');
    }
    json_close(json, ']');
    free(groups);
    free(numbers);
    array_free(&distinct);
    array_free(&names);
}
