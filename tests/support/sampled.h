/* Profiles that the executable made, and questions about them. */
#pragma once

#include "model/profile.h"
#include "support.h"

/* Builds tests/programs/sample/SOURCE in the scratch folder, unless `name` is there already. */
void build_sampled(const char *name, const char *source, const char *flags);

/* A directory of the scratch folder. Valid until the next is loaded. */
const struct profile *load_profile(const char *directory);
/* `fnstat run -o DIR ARGUMENTS`, which must succeed. `fnstat` is the line up to "run". */
const struct profile *sampled_by(const char *fnstat, const char *arguments);
static inline const struct profile *sampled(const char *arguments)
{
    return sampled_by("fnstat", arguments);
}

/* Patterns are globs over a stack as ";root;child;leaf;". */
bool stack_matches(const struct profile *profile, uint32_t stack, const char *pattern);
uint64_t samples_like(const struct profile *profile, const char *pattern);
/* The amounts of the spans with such a stack, and of that kind unless it is PROFILE_NONE. */
uint64_t amount_like(const struct profile *profile, const profile_spans *spans, uint32_t kind,
                     const char *pattern);
/* Some samples are in `function`, and all of those match the pattern. */
void assert_always_under(const struct profile *profile, const char *function, const char *pattern);

const struct profile_thread *thread_named(const struct profile *profile, const char *name);
uint64_t time_in_state(const struct profile *profile, const struct profile_thread *thread,
                       enum thread_state state);
bool has_note(const struct profile *profile, const char *part);
