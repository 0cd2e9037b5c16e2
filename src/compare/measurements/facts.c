/* How a set was measured, and how its runs ended. */
#include "compare/measurements.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *const fact_names[FACTS] = {
    [FACT_ENGINE] = "engine",
    [FACT_CPU_MODEL] = "cpu_model",
    [FACT_LIBC] = "libc",
    [FACT_RAW] = "raw",
    [FACT_SKIP] = "skip",
    [FACT_INHERIT] = "inherit",
    [FACT_ATTACHED] = "attached",
    [FACT_PINNED] = "pinned",
    [FACT_ENVIRONMENT] = "environment",
    [FACT_ARGUMENTS] = "arguments",
    [FACT_OPTIONS] = "options",
    [FACT_GLOBS] = "globs",
    [FACT_UNCOUNTED_CHILDREN] = "uncounted_children",
    [FACT_EXIT_STATUS] = "exit_status",
    [FACT_CRASHED_CHILDREN] = "crashed_children",
    [FACT_INTERRUPTED] = "interrupted",
    [FACT_INCOMPLETE] = "incomplete",
};

const char *fact_name(enum fact fact)
{
    return fact_names[fact];
}

enum fact fact_named(const char *name)
{
    enum fact fact = 0;

    while (fact < FACTS && !same_name(fact_names[fact], name))
        fact++;
    return fact;
}

bool fact_is_words(enum fact fact)
{
    return fact >= FACT_ENVIRONMENT && fact <= FACT_UNCOUNTED_CHILDREN;
}

bool fact_is_of_any_run(enum fact fact)
{
    return fact >= FACT_UNCOUNTED_CHILDREN;
}

char *fact_digest(const char *words)
{
    static const char prefix[] = "(hash:";

    if (same_name(words, NO_WORDS) || strncasecmp(words, prefix, strlen(prefix)) == 0)
        return text_copy(words);
    return text_format("%s%016" PRIx64 ")", prefix, text_hash(words));
}

bool measurements_fact_holds(const struct measurements *set, enum fact fact)
{
    const char *value = set->facts[fact];

    return value && strcmp(value, "0") != 0 && !same_name(value, "false") &&
           !same_name(value, NO_WORDS);
}

bool measurements_fact_lists(const struct measurements *set, enum fact fact, const char *word)
{
    char *quoted = text_for_shell((char *const *)&word, 1);
    char *wanted = text_format(" %s ", quoted),
         *words = text_format(" %s ", set->facts[fact] ? set->facts[fact] : "");
    bool is_listed = strcasestr(words, wanted);

    free(words);
    free(wanted);
    free(quoted);
    return is_listed;
}

bool measurements_have_all_functions(const struct measurements *set)
{
    return set->facts[FACT_GLOBS] && strstr(set->facts[FACT_GLOBS], "--all");
}

void measurements_set_fact(struct measurements *set, enum fact fact, const char *value)
{
    if (!value)
        return;

    char *kept = text_copy(value);
    for (char *at = kept; *at && !fact_is_words(fact); at++)
        if (isspace((unsigned char)*at))
            *at = '_';
    free(set->facts[fact]);
    set->facts[fact] = kept;
}

void measurements_set_number(struct measurements *set, enum fact fact, uint64_t number)
{
    char *text = text_format("%" PRIu64, number);

    measurements_set_fact(set, fact, text);
    free(text);
}

void measurements_set_flag(struct measurements *set, enum fact fact, bool flag)
{
    measurements_set_fact(set, fact, flag ? "true" : "false");
}

void measurements_set_words(struct measurements *set, enum fact fact, char *const *words,
                            size_t count)
{
    char *text = count ? text_for_shell(words, count) : text_copy(NO_WORDS);

    measurements_set_fact(set, fact, text);
    free(text);
}

void measurements_note_command(struct measurements *set, const text_list *command)
{
    if (command->count)
        measurements_set_words(set, FACT_ARGUMENTS, command->items + 1, command->count - 1);
}

void measurements_note_object(struct measurements *set, const char *path, const char *build_id)
{
    const char *name = text_file_name(path);
    bool is_libc = text_starts_with(name, "libc.so") || text_starts_with(name, "libc-2.") ||
                   text_starts_with(name, "ld-musl-");

    if (is_libc && !set->facts[FACT_LIBC])
        measurements_set_fact(set, FACT_LIBC, build_id);
}
