#include "made_profile.h"

#include "support.h"

enum { FIRST_ID = 100 };

void made_begin(struct made_profile *made, uint64_t duration_ns)
{
    struct profile *profile = &made->profile;

    *made = (struct made_profile){0};
    *profile = (struct profile){
        .started_at = 1700000000,
        .duration_ns = duration_ns,
        .machine = {text_copy("Test CPU"), text_copy("6.1.0"), text_copy("x86_64"), .cpus = 4},
        .event = text_copy("cpu-clock"),
        .callgraph = text_copy("auto"),
        .frequency = 1000,
        .sample_ns = MS,
        .reading_interval_ns = 10 * MS,
    };
    array_push(&profile->command, text_copy("./prog"));
    array_push(&profile->objects, (struct result_object){text_copy("/bin/prog"), NULL});
    array_push(&profile->files, text_copy("prog.c"));
    metric_counts_init(&profile->counts);
    metric_counts_set(&profile->counts, INPUT_ELAPSED, duration_ns);
}

uint32_t made_thread(struct made_profile *made, const char *name, uint64_t began_ns,
                     uint64_t ended_ns)
{
    uint32_t index = (uint32_t)made->profile.threads.count;
    struct profile_thread thread = {FIRST_ID, FIRST_ID + (pid_t)index, text_copy(name), began_ns,
                                    .ended_ns = ended_ns};

    metric_counts_init(&thread.counts);
    array_push(&made->profile.threads, thread);
    return index;
}

/* The index that `key` has, which is `next` if it is new. */
static uint32_t index_for(struct map *map, uint64_t key, size_t next)
{
    uintptr_t known = (uintptr_t)map_get(map, key);

    if (!known)
        map_put(map, key, (void *)(next + 1));
    return (uint32_t)(known ? known - 1 : next);
}

uint32_t made_function(struct made_profile *made, const char *name)
{
    size_t next = made->profile.functions.count;
    uint32_t index = index_for(&made->functions, text_hash(name), next);
    bool is_code = *name != '[';
    uint32_t first = is_code ? 0 : PROFILE_NONE;

    if (index == next)
        array_push(&made->profile.functions,
                   (struct profile_function){text_copy(name), is_code ? text_copy(name) : NULL,
                                             first, first, 0});
    return index;
}

/* Cuts `text` up. */
static uint32_t made_frame(struct made_profile *made, char *text)
{
    size_t next = made->profile.frames.count;
    uint32_t index = index_for(&made->frames, text_hash(text), next);
    struct profile_frame frame = {.file = PROFILE_NONE, .is_inline = *text == '+'};
    char *at = strrchr(text, '@');

    if (index != next)
        return index;
    if (at) {
        *at = '\0';
        frame.file = 0;
        frame.line = (uint32_t)strtoul(at + 1, NULL, 10);
    }
    frame.function = made_function(made, text + frame.is_inline);
    array_push(&made->profile.frames, frame);
    return index;
}

uint32_t made_stack(struct made_profile *made, const char *stack)
{
    char *copy = stack ? text_copy(stack) : NULL, *rest = copy;
    uint32_t index = PROFILE_NONE;

    while (rest) {
        struct profile_stack node = {index, made_frame(made, strsep(&rest, ";"))};
        size_t next = made->profile.stacks.count;

        index = index_for(&made->stacks, (uint64_t)node.frame << 32 | node.parent, next);
        if (index == next)
            array_push(&made->profile.stacks, node);
    }
    free(copy);
    return index;
}

uint32_t made_mapping(struct made_profile *made, const char *name)
{
    uint32_t index = 0;

    for (; index < made->profile.mappings.count; index++)
        if (strcmp(made->profile.mappings.items[index], name) == 0)
            return index;
    array_push(&made->profile.mappings, text_copy(name));
    return index;
}

void made_samples(struct made_profile *made, uint32_t thread, const char *stack, size_t count,
                  uint64_t from_ns)
{
    struct profile_sample sample = {from_ns, thread, made_stack(made, stack)};

    for (; count > 0; count--, sample.time_ns += made->profile.sample_ns)
        array_push(&made->profile.samples, sample);
}

void made_state(struct made_profile *made, uint32_t thread, enum thread_state state,
                uint64_t began_ns, uint64_t ended_ns, const char *stack)
{
    array_push(&made->profile.states,
               (struct profile_span){began_ns, ended_ns, ended_ns - began_ns, thread,
                                     made_stack(made, stack), state});
}

void made_faults(struct made_profile *made, uint32_t thread, const char *stack, const char *mapping,
                 uint64_t count, uint64_t at_ns)
{
    array_push(&made->profile.faults,
               (struct profile_span){at_ns, at_ns, count, thread, made_stack(made, stack),
                                     made_mapping(made, mapping)});
}

void made_access(struct made_profile *made, uint32_t thread, const char *stack, const char *mapping,
                 struct memory_access access, uint64_t at_ns)
{
    array_push(&made->profile.accesses,
               (struct profile_access){at_ns, thread, made_stack(made, stack),
                                       made_mapping(made, mapping), access});
}

void made_missing(struct made_profile *made, enum profile_part part, const char *why)
{
    free(made->profile.why_missing[part]);
    made->profile.why_missing[part] = text_copy(why);
}

/* Samples, spans and accesses all start with their time. */
static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void fill_gaps_with_running(struct made_profile *made)
{
    struct profile *profile = &made->profile;
    uint64_t *reached = must_alloc(profile->threads.count, sizeof *reached);
    size_t given = profile->states.count;

    for (size_t thread = 0; thread < profile->threads.count; thread++)
        reached[thread] = profile->threads.items[thread].began_ns;
    for (size_t i = 0; i < given; i++) {
        struct profile_span span = profile->states.items[i];
        if (span.began_ns > reached[span.thread])
            made_state(made, span.thread, STATE_ON_CPU, reached[span.thread], span.began_ns, NULL);
        if (span.ended_ns > reached[span.thread])
            reached[span.thread] = span.ended_ns;
    }
    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        uint64_t ended_ns = profile->threads.items[thread].ended_ns;
        if (reached[thread] < ended_ns)
            made_state(made, thread, STATE_ON_CPU, reached[thread], ended_ns, NULL);
    }
    free(reached);
}

struct profile *made_finish(struct made_profile *made)
{
    struct profile *profile = &made->profile;
    struct error err;

    array_sort(&profile->states, compare_times);
    if (!profile->why_missing[PART_STATES])
        fill_gaps_with_running(made);
    array_sort(&profile->states, compare_times);
    array_sort(&profile->samples, compare_times);
    array_sort(&profile->faults, compare_times);
    array_sort(&profile->accesses, compare_times);
    map_free(&made->functions);
    map_free(&made->frames);
    map_free(&made->stacks);
    if (!profile_check(profile, &err))
        fail_msg("the made profile is unsound: %s", err.text);
    return profile;
}

void made_write(const struct profile *profile, const char *name)
{
    struct error err;
    struct folder *directory = profile_directory_new(scratch_path(name), &err);

    if (!directory || !profile_save(profile, directory, &err))
        fail_msg("%s", err.text);
    folder_release(directory);
}

void made_save(struct made_profile *made, const char *name)
{
    made_write(made_finish(made), name);
    profile_free(&made->profile);
}
