#include "profile_rounds.h"

#include "model/profile.h"
#include "support/random.h"

#include <err.h>
#include <stdlib.h>

#define DIRECTORY BUILD_ROOT "/tests/bench/large-profile"

enum { FUNCTIONS = 5000, FRAMES = 50000, THREADS = 16, NODES_A_SAMPLE = 4, SAMPLE_NS = 1000000 };

static void add_code(struct profile *profile)
{
    array_push(&profile->files, text_copy("large.c"));
    for (uint32_t i = 0; i < FUNCTIONS; i++)
        array_push(&profile->functions, (struct profile_function){text_format("function_%u", i),
                                                                  NULL, PROFILE_NONE, 0, i});
    for (uint32_t i = 0; i < FRAMES; i++)
        array_push(&profile->frames, (struct profile_frame){i % FUNCTIONS, 0, i + 1, false});
}

/* Each branches off the stacks before it at a random place, which compresses worst. */
static void add_samples(struct profile *profile, uint64_t count)
{
    uint64_t seed = 1;

    array_push(&profile->stacks, (struct profile_stack){PROFILE_NONE, 0});
    for (uint64_t i = 0; i < count; i++) {
        uint32_t stack = (uint32_t)random_below(&seed, profile->stacks.count);
        uint64_t time_ns = (i * SAMPLE_NS + random_below(&seed, SAMPLE_NS)) / THREADS;

        for (int node = 0; node < NODES_A_SAMPLE; node++) {
            array_push(&profile->stacks,
                       (struct profile_stack){stack, (uint32_t)random_below(&seed, FRAMES)});
            stack = (uint32_t)profile->stacks.count - 1;
        }
        array_push(&profile->samples,
                   (struct profile_sample){time_ns, (uint32_t)random_below(&seed, THREADS), stack});
    }
}

static void save_large(uint64_t samples)
{
    struct profile profile = {.event = text_copy("cpu-clock"),
                              .callgraph = text_copy("auto"),
                              .sample_ns = SAMPLE_NS,
                              .duration_ns = samples * SAMPLE_NS / THREADS};
    struct trial removal;
    struct error error;

    metric_counts_init(&profile.counts);
    profile.why_missing[PART_STATES] = text_copy("it is made up");
    for (pid_t tid = 1; tid <= THREADS; tid++)
        array_push(&profile.threads, (struct profile_thread){1, tid, text_copy("thread"), 0,
                                                             profile.duration_ns, profile.counts});
    add_code(&profile);
    add_samples(&profile, samples);

    trial_run(&removal, "rm -rf " DIRECTORY);
    struct folder *directory = profile_directory_new(DIRECTORY, &error);
    if (!directory || !profile_save(&profile, directory, &error))
        errx(EXIT_FAILURE, "%s", error.text);
    folder_release(directory);
    profile_free(&profile);
}

struct round profile_load_against_gzip(const struct row *row)
{
    static long saved_size;
    struct profile profile = {0};
    struct trial gzip;
    struct error error;

    if (saved_size != row->size)
        save_large((uint64_t)row->size);
    saved_size = row->size;

    uint64_t began = clock_now_ns();
    if (!profile_load(DIRECTORY, &profile, &error))
        errx(EXIT_FAILURE, "%s", error.text);
    double load_ns = (double)(clock_now_ns() - began);
    profile_free(&profile);
    trial_run(&gzip, "gzip -t " DIRECTORY "/" PROFILE_DATA_FILE);
    return (struct round){load_ns / 1e6, gzip.wall_ns / 1e6};
}
