/* The data of report.html. Every sample is kept, in columns that profile.js reads. */
#include "output/html.h"

#include "facts.h"
#include "tree.h"

struct report {
    FILE *out;
    const struct profile *profile;
    uint32_t *order; /* the functions as the page numbers them: by name */
    struct tree tree;
    uint32_t *nodes; /* each stack's */
};

/* Finer moments would double the page, and no one could select them. */
static uint64_t microseconds(uint64_t ns)
{
    return ns / 1000;
}

/* Small steps deflate better than moments do. */
static uint64_t step_to(uint64_t ns, uint64_t *last)
{
    uint64_t step = microseconds(ns) - *last;

    *last += step;
    return step;
}

/* From 1, so that PROFILE_NONE is 0. */
static uint32_t optional(uint32_t index)
{
    return index + 1;
}

static uint32_t node_of(const struct report *report, uint32_t stack)
{
    return stack == PROFILE_NONE ? 0 : report->tree.places[report->nodes[stack]];
}

static void put_facts(const struct report *report)
{
    const struct profile *profile = report->profile;
    text_list observations = {0};
    struct facts facts;

    profile_observe(profile, &observations);
    facts_open(&facts);
    facts_put_run(&facts.json, profile);
    facts_put_code(&facts.json, profile, report->order);
    facts_put_metrics(&facts.json, profile);
    facts_put_accesses(&facts.json, profile);
    json_put_texts(&facts.json, "observations", &observations, JSON_ONE_LINE);
    json_put_number(&facts.json, "readingIntervalNs", profile->reading_interval_ns);
    json_put_number(&facts.json, "peakResidentBytes", profile->peak_resident_bytes);
    document_put_facts(report->out, &facts);
    text_list_free(&observations);
}

static void put_functions(struct report *report)
{
    const struct profile *profile = report->profile;
    uint32_t *numbers = must_alloc(profile->functions.count, sizeof *numbers);
    column objects = {0}, files = {0}, lines = {0};

    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct profile_function *function = &profile->functions.items[report->order[i]];

        numbers[report->order[i]] = i;
        array_push(&objects, optional(function->object));
        array_push(&files, optional(function->file));
        array_push(&lines, function->line);
    }
    document_put_column(report->out, "function.object", &objects);
    document_put_column(report->out, "function.file", &files);
    document_put_column(report->out, "function.line", &lines);
    report->nodes = tree_add(&report->tree, profile, numbers, INLINES_APART);
    tree_put(report->out, &report->tree);
    free(numbers);
}

/* The line that each sample was at. */
static void put_lines(const struct report *report)
{
    const struct profile *profile = report->profile;
    column files = {0}, lines = {0};
    struct picks spots = {0};

    array_each (sample, &profile->samples) {
        uint32_t leaf = profile->stacks.items[sample->stack].frame;
        const struct profile_frame *frame = &profile->frames.items[leaf];

        if (picks_add(&spots, frame->function, leaf)) {
            array_push(&files, optional(frame->file));
            array_push(&lines, frame->line);
        }
    }
    picks_put(report->out, "sample.spot", &spots);
    document_put_column(report->out, "spot.file", &files);
    document_put_column(report->out, "spot.line", &lines);
}

static void put_samples(const struct report *report)
{
    const struct profile *profile = report->profile;
    uint64_t *last = must_alloc(profile->threads.count, sizeof *last);
    FILE *out = report->out;

    /* Within a thread, the steps are nearly all the same. */
    document_put_each(out, "sample.step", sample, &profile->samples,
                      step_to(sample->time_ns, &last[sample->thread]));
    document_put_each(out, "sample.thread", sample, &profile->samples, sample->thread);
    document_put_each(out, "sample.node", sample, &profile->samples,
                      node_of(report, sample->stack));
    free(last);
}

static void put_spans(const struct report *report, const char *table, const profile_spans *spans)
{
    enum { STEP, LENGTH, AMOUNT, THREAD, NODE, KIND, FIELDS };
    static const char *const fields[FIELDS] = {"step",   "length", "amount",
                                               "thread", "node",   "kind"};
    column columns[FIELDS] = {0};
    uint64_t last = 0;

    array_each (span, spans) {
        array_push(&columns[STEP], step_to(span->began_ns, &last));
        array_push(&columns[LENGTH], microseconds(span->ended_ns) - last);
        array_push(&columns[AMOUNT], span->amount);
        array_push(&columns[THREAD], span->thread);
        array_push(&columns[NODE], node_of(report, span->stack));
        array_push(&columns[KIND], span->kind);
    }
    for (size_t field = 0; field < FIELDS; field++) {
        char *name = text_format("%s.%s", table, fields[field]);
        document_put_column(report->out, name, &columns[field]);
        free(name);
    }
}

static void put_accesses(const struct report *report)
{
    const __auto_type accesses = &report->profile->accesses;
    FILE *out = report->out;
    uint64_t last = 0;

    document_put_each(out, "access.step", one, accesses, step_to(one->time_ns, &last));
    document_put_each(out, "access.thread", one, accesses, one->thread);
    document_put_each(out, "access.node", one, accesses, node_of(report, one->stack));
    document_put_each(out, "access.mapping", one, accesses, optional(one->mapping));
    document_put_each(out, "access.level", one, accesses, one->access.level);
    document_put_each(out, "access.tlb", one, accesses, one->access.tlb);
    document_put_each(out, "access.isStore", one, accesses, one->access.is_store);
    document_put_each(out, "access.latency", one, accesses, one->access.latency);
}

static void put_readings(FILE *out, const char *times, const char *values,
                         const profile_readings *readings)
{
    document_put_each(out, times, reading, readings, microseconds(reading->time_ns));
    document_put_each(out, values, reading, readings, reading->value);
}

void page_write_report(const struct profile *profile, FILE *out)
{
    struct report report = {.out = out, .profile = profile};
    name_list names = {0};

    array_each (function, &profile->functions)
        array_push(&names, function->name);
    report.order = names_order(&names);

    document_begin(out, "report");
    put_facts(&report);
    put_functions(&report);
    put_samples(&report);
    put_lines(&report);
    put_spans(&report, "state", &profile->states);
    put_spans(&report, "fault", &profile->faults);
    put_accesses(&report);
    put_readings(out, "resident.time", "resident.value", &profile->resident_bytes);
    put_readings(out, "frequency.time", "frequency.value", &profile->frequency_khz);
    document_end(out);

    tree_free(&report.tree);
    free(report.nodes);
    free(report.order);
    array_free(&names);
}

_Static_assert(STATE_ON_CPU == 0 && STATE_RUNNABLE == 1 && STATE_ASLEEP == 2 &&
                   STATE_BLOCKED == 3 && STATE_WAITING == 4 && STATE_UNKNOWN == 5,
               "states.js knows these by number");
