/* The profile is made up, to be like that of a large server: a million samples have 40,000
 * functions and over 300,000 distinct stacks, about 30 deep, in 16 threads. */
#include "page_rounds.h"

#include "output/html.h"
#include "support/random.h"

#include <err.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    THREADS = 16,
    SAMPLES_A_FUNCTION = 25,
    LINES = 8, /* in each function, and each calls another */
    SAMPLE_NS = 1001001,
    JITTER_NS = 20000,
    FEW_SAMPLES = 1000,
};

struct maker {
    struct profile profile;
    uint64_t random;
    struct map stacks;
    ARRAY(uint32_t) depths;
    ARRAY(uint32_t) leaves;
};

/* Low numbers are the likeliest. */
static uint64_t skewed_below(struct maker *maker, uint64_t limit)
{
    return random_below(&maker->random, 1 + random_below(&maker->random, limit));
}

static void add_functions(struct maker *maker, size_t count)
{
    static const char *const words[] = {"Buffer", "Query", "Index", "Parser", "Node",  "Cache",
                                        "Stream", "Plan",  "Row",   "Codec",  "Queue", "Page"};
    struct profile *profile = &maker->profile;

    for (size_t i = 0; i < count; i++) {
        const char *parts[4];
        for (size_t part = 0; part < COUNT_OF(parts); part++)
            parts[part] = words[random_below(&maker->random, COUNT_OF(words))];
        char *name = text_format("server::%s%s<std::vector<%s>>::visit%s_%x", parts[0], parts[1],
                                 parts[2], parts[3], (unsigned)random_next(&maker->random) >> 12);
        uint32_t file = random_below(&maker->random, profile->files.count);
        uint32_t line = 1 + random_below(&maker->random, 3000);

        array_push(&profile->functions,
                   (struct profile_function){name, text_copy(name), 0, file, line});
        for (uint32_t at = 0; at < LINES; at++)
            array_push(&profile->frames, (struct profile_frame){i, file, line + at, i % 4 == 3});
    }
}

/* A line always calls the same function. */
static uint32_t add_call(struct maker *maker, uint32_t parent)
{
    struct profile *profile = &maker->profile;
    bool is_root = parent == PROFILE_NONE;
    uint64_t seed = is_root ? 0 : 1 + profile->stacks.items[parent].frame;
    uint32_t function = random_below(&seed, profile->functions.count);
    uint32_t frame = function * LINES + skewed_below(maker, LINES);
    uint64_t key = (uint64_t)parent << 32 | frame;

    if (!map_get(&maker->stacks, key)) {
        array_push(&profile->stacks, (struct profile_stack){parent, frame});
        array_push(&maker->depths, is_root ? 1 : maker->depths.items[parent] + 1);
        map_put(&maker->stacks, key, (void *)profile->stacks.count);
    }
    return (uintptr_t)map_get(&maker->stacks, key) - 1;
}

/* Two in five are new: they leave an older stack, mostly near its end. */
static uint32_t next_stack(struct maker *maker)
{
    uint32_t stack = PROFILE_NONE;

    if (maker->leaves.count > 0)
        stack = maker->leaves.items[skewed_below(maker, maker->leaves.count)];
    if (stack != PROFILE_NONE && random_below(&maker->random, 5) >= 2)
        return stack;

    uint32_t depth = 26 + random_below(&maker->random, 9);
    uint32_t shared = depth - 1;
    while (shared > 0 && random_below(&maker->random, 5) > 0)
        shared--;
    while (stack != PROFILE_NONE && maker->depths.items[stack] > shared)
        stack = maker->profile.stacks.items[stack].parent;
    do
        stack = add_call(maker, stack);
    while (maker->depths.items[stack] < depth);
    array_push(&maker->leaves, stack);
    return stack;
}

/* Every 20 samples, each thread has run, waited and faulted. */
static void add_spans(struct maker *maker, uint64_t began, uint64_t ended, uint32_t thread)
{
    struct profile *profile = &maker->profile;
    uint64_t waited = random_below(&maker->random, SAMPLE_NS), ran = ended - began - waited;
    uint32_t stack = maker->leaves.items[skewed_below(maker, 1 + maker->leaves.count / 100)];

    array_push(&profile->states,
               (struct profile_span){began, ended, ran, thread, PROFILE_NONE, STATE_ON_CPU});
    array_push(&profile->states,
               (struct profile_span){began, ended, waited, thread, stack, STATE_ASLEEP});
    array_push(&profile->faults,
               (struct profile_span){began, ended, 1 + skewed_below(maker, 50), thread, stack, 0});
}

static void add_events(struct maker *maker, size_t ticks)
{
    struct profile *profile = &maker->profile;

    for (size_t tick = 0; tick < ticks; tick++) {
        uint64_t now = tick * SAMPLE_NS,
                 later = (tick + 20 < ticks ? tick + 20 : ticks) * SAMPLE_NS;

        for (uint32_t thread = 0; thread < THREADS; thread++) {
            uint64_t late =
                thread * (SAMPLE_NS / THREADS) + random_below(&maker->random, JITTER_NS);
            array_push(&profile->samples,
                       (struct profile_sample){now + late, thread, next_stack(maker)});
            if (tick % 20 == 0)
                add_spans(maker, now, later, thread);
        }
        if (tick % 10 == 0)
            array_push(&profile->resident_bytes,
                       (struct profile_reading){now, 4096 * (tick + skewed_below(maker, 500))});
    }
}

static void make_profile(struct maker *maker, size_t samples)
{
    struct profile *profile = &maker->profile;
    size_t ticks = samples / THREADS;

    *profile = (struct profile){.duration_ns = ticks * SAMPLE_NS,
                                .event = text_copy("cycles"),
                                .callgraph = text_copy("auto"),
                                .frequency = 999,
                                .sample_ns = SAMPLE_NS,
                                .reading_interval_ns = 10 * SAMPLE_NS};
    metric_counts_init(&profile->counts);
    profile->why_missing[PART_ACCESSES] = text_copy("they were not made up");
    array_push(&profile->command, text_copy("./server"));
    array_push(&profile->objects, (struct result_object){text_copy("/bin/server"), NULL});
    array_push(&profile->mappings, text_copy("[heap]"));
    for (int i = 0; i < 2000; i++)
        array_push(&profile->files, text_format("src/part%d.cpp", i));
    for (int i = 0; i < THREADS; i++)
        array_push(&profile->threads,
                   (struct profile_thread){1, 1 + i, text_format("pool-%d", i % 4), 0,
                                           profile->duration_ns, profile->counts});
    add_functions(maker, samples / SAMPLES_A_FUNCTION);
    add_events(maker, ticks);
}

static void write_page(const char *path, size_t samples)
{
    struct maker maker = {.random = 1};
    struct error error;
    FILE *out = fopen(path, "we");

    if (!out)
        err(EXIT_FAILURE, "cannot make %s", path);
    make_profile(&maker, samples);
    if (!profile_check(&maker.profile, &error))
        errx(EXIT_FAILURE, "the made-up profile is unsound: %s", error.text);
    html_write_profile(&maker.profile, out);
    if (ferror(out) || fclose(out) != 0)
        err(EXIT_FAILURE, "cannot write %s", path);
    profile_free(&maker.profile);
    map_free(&maker.stacks);
    array_free(&maker.depths);
    array_free(&maker.leaves);
}

/* Each page is written once. */
static const char *page_with(size_t samples)
{
    static struct map written;

    if (!map_get(&written, samples)) {
        map_put(&written, samples, text_format(BUILD_ROOT "/tests/bench/%zu.html", samples));
        write_page(map_get(&written, samples), samples);
    }
    return map_get(&written, samples);
}

static double megabytes(size_t samples)
{
    struct stat status;

    if (stat(page_with(samples), &status) != 0)
        err(EXIT_FAILURE, "cannot find %s", page_with(samples));
    return status.st_size / 1e6;
}

static double milliseconds(const char *what, size_t samples)
{
    struct trial trial;

    trial_run(&trial, "node " SOURCE_ROOT "/tests/bench/page_rounds.js %s %s %zu", what,
              page_with(samples), samples / THREADS * THREADS);
    return trial_number_after(&trial, "ms:");
}

struct round page_size(const struct row *row)
{
    return (struct round){megabytes(row->size), megabytes(FEW_SAMPLES)};
}

struct round page_opening(const struct row *row)
{
    return (struct round){milliseconds("opening", row->size), milliseconds("opening", FEW_SAMPLES)};
}

struct round page_selection(const struct row *row)
{
    return (struct round){milliseconds("selection", row->size),
                          milliseconds("selection", FEW_SAMPLES)};
}
