/* The data of report.html. Every sample is kept, in columns that profile.js reads. */
#include "output/html.h"

#include "facts.h"
#include "numbering.h"
#include "tree_columns.h"

struct page {
    FILE *out;
    const struct profile *profile;
    uint32_t *order; /* the functions as the page numbers them: by name */
    uint32_t *nodes; /* each stack's, likewise */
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

static uint32_t node_of(const struct page *page, uint32_t stack)
{
    return stack == PROFILE_NONE ? 0 : page->nodes[stack];
}

static void put_facts(const struct page *page)
{
    const struct profile *profile = page->profile;
    text_list observations = {0};
    struct facts facts;

    profile_observe(profile, &observations);
    facts_open(&facts);
    facts_put_run(&facts.json, profile);
    facts_put_code(&facts.json, profile, page->order);
    facts_put_metrics(&facts.json, profile);
    facts_put_accesses(&facts.json, profile);
    json_put_texts(&facts.json, "observations", &observations, JSON_ONE_LINE);
    json_put_number(&facts.json, "readingIntervalNs", profile->reading_interval_ns);
    json_put_number(&facts.json, "peakResidentBytes", profile->peak_resident_bytes);
    document_put_facts(page->out, &facts);
    text_list_free(&observations);
}

static void put_functions(struct page *page)
{
    const struct profile *profile = page->profile;
    uint32_t *numbers = must_alloc(profile->functions.count, sizeof *numbers);
    column objects = {0}, files = {0}, lines = {0};

    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct profile_function *function = &profile->functions.items[page->order[i]];

        numbers[page->order[i]] = i;
        array_push(&objects, optional(function->object));
        array_push(&files, optional(function->file));
        array_push(&lines, function->line);
    }
    document_put_column(page->out, "function.object", &objects);
    document_put_column(page->out, "function.file", &files);
    document_put_column(page->out, "function.line", &lines);

    struct call_tree tree = {0};
    page->nodes = tree_add(&tree, profile, numbers, INLINES_APART);
    uint32_t *places = tree_put(page->out, &tree);
    for (size_t stack = 0; stack < profile->stacks.count; stack++)
        page->nodes[stack] = places[page->nodes[stack]];
    free(places);
    free(numbers);
}

/* The line that each sample was at. */
static void put_lines(const struct page *page)
{
    const struct profile *profile = page->profile;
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
    picks_put(page->out, "sample.spot", &spots);
    document_put_column(page->out, "spot.file", &files);
    document_put_column(page->out, "spot.line", &lines);
}

static void put_samples(const struct page *page)
{
    const struct profile *profile = page->profile;
    uint64_t *last = must_alloc(profile->threads.count, sizeof *last);
    FILE *out = page->out;

    /* Within a thread, the steps are nearly all the same. */
    document_put_each(out, "sample.step", sample, &profile->samples,
                      step_to(sample->time_ns, &last[sample->thread]));
    document_put_each(out, "sample.thread", sample, &profile->samples, sample->thread);
    document_put_each(out, "sample.node", sample, &profile->samples, node_of(page, sample->stack));
    free(last);
}

static void put_spans(const struct page *page, const char *table, const profile_spans *spans)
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
        array_push(&columns[NODE], node_of(page, span->stack));
        array_push(&columns[KIND], span->kind);
    }
    for (size_t field = 0; field < FIELDS; field++) {
        char *name = text_format("%s.%s", table, fields[field]);
        document_put_column(page->out, name, &columns[field]);
        free(name);
    }
}

static void put_accesses(const struct page *page)
{
    const __auto_type accesses = &page->profile->accesses;
    FILE *out = page->out;
    uint64_t last = 0;

    document_put_each(out, "access.step", one, accesses, step_to(one->time_ns, &last));
    document_put_each(out, "access.thread", one, accesses, one->thread);
    document_put_each(out, "access.node", one, accesses, node_of(page, one->stack));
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

void html_write_profile(const struct profile *profile, FILE *out)
{
    struct page page = {.out = out, .profile = profile};
    borrowed_texts names = {0};

    array_each (function, &profile->functions)
        array_push(&names, function->name);
    page.order = names_order(&names);

    document_begin(out, "report");
    put_facts(&page);
    put_functions(&page);
    put_samples(&page);
    put_lines(&page);
    put_spans(&page, "state", &profile->states);
    put_spans(&page, "fault", &profile->faults);
    put_accesses(&page);
    put_readings(out, "resident.time", "resident.value", &profile->resident_bytes);
    put_readings(out, "frequency.time", "frequency.value", &profile->frequency_khz);
    document_end(out);

    free(page.nodes);
    free(page.order);
    array_free(&names);
}

_Static_assert(STATE_ON_CPU == 0 && STATE_RUNNABLE == 1 && STATE_ASLEEP == 2 &&
                   STATE_BLOCKED == 3 && STATE_WAITING == 4 && STATE_UNKNOWN == 5,
               "states.js knows these by number");
