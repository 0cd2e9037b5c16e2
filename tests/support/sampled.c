#include "sampled.h"

#include <fnmatch.h>

static struct profile loaded;

void build_sampled(const char *name, const char *source, const char *flags)
{
    const char *compiler = text_ends_with(source, ".cc") ? "g++" : "gcc";

    need_perf_events();
    need_tool(compiler);
    shell_ok("test -e %s || %s -O2 -g -pthread -o %s \"$TESTS/programs/sample/%s\" %s", name,
             compiler, name, source, flags);
}

const struct profile *load_profile(const char *directory)
{
    struct error err;

    profile_free(&loaded);
    if (!profile_load(scratch_path(directory), &loaded, &err))
        fail_msg("%s", err.text);
    return &loaded;
}

const struct profile *sampled_by(const char *fnstat, const char *arguments)
{
    uint64_t began_ns = clock_now_ns();

    shell_ok("rm -rf latest && %s run -o latest %s", fnstat, arguments);
    assert_true(load_profile("latest")->duration_ns < clock_now_ns() - began_ns);
    return &loaded;
}

/* The caller frees it. */
static char *stack_text(const struct profile *profile, uint32_t stack)
{
    ARRAY(const char *) names = {0};
    size_t size = sizeof ";";

    for (; stack != PROFILE_NONE; stack = profile->stacks.items[stack].parent) {
        array_push(&names, profile->functions.items[profile_leaf(profile, stack)].name);
        size += strlen(names.items[names.count - 1]) + 1;
    }

    char *text = must_alloc(size, 1), *end = stpcpy(text, ";");
    while (names.count)
        end = stpcpy(stpcpy(end, names.items[--names.count]), ";");
    array_free(&names);
    return text;
}

bool stack_matches(const struct profile *profile, uint32_t stack, const char *pattern)
{
    char *text = stack_text(profile, stack);
    bool matches = fnmatch(pattern, text, 0) == 0;

    free(text);
    return matches;
}

uint64_t samples_like(const struct profile *profile, const char *pattern)
{
    uint64_t count = 0;

    array_each (sample, &profile->samples)
        count += stack_matches(profile, sample->stack, pattern);
    return count;
}

uint64_t amount_like(const struct profile *profile, const profile_spans *spans, uint32_t kind,
                     const char *pattern)
{
    uint64_t amount = 0;

    array_each (span, spans)
        if ((kind == PROFILE_NONE || span->kind == kind) &&
            stack_matches(profile, span->stack, pattern))
            amount += span->amount;
    return amount;
}

void assert_always_under(const struct profile *profile, const char *function, const char *pattern)
{
    const char *inside = keep(text_format("*;%s;*", function));

    if (samples_like(profile, inside) == 0)
        fail_msg("no sample is in %s", function);
    array_each (sample, &profile->samples)
        if (stack_matches(profile, sample->stack, inside) &&
            !stack_matches(profile, sample->stack, pattern))
            fail_msg("%.500s is not like %s", (char *)keep(stack_text(profile, sample->stack)),
                     pattern);
}

const struct profile_thread *thread_named(const struct profile *profile, const char *name)
{
    array_each (thread, &profile->threads)
        if (strcmp(thread->name, name) == 0)
            return thread;
    fail_msg("no thread is named %s", name);
    abort();
}

uint64_t time_in_state(const struct profile *profile, const struct profile_thread *thread,
                       enum thread_state state)
{
    const struct state_times *times = keep(profile_thread_times(profile));

    return times[thread - profile->threads.items].ns[state];
}

bool has_note(const struct profile *profile, const char *part)
{
    array_each (note, &profile->notes)
        if (strstr(*note, part))
            return true;
    return false;
}
