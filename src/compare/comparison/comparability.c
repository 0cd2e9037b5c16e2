/* Whether two sets were measured alike, and whether their runs did all their work. */
#include "private.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum weight {
    WEIGHT_NONE,      /* it has rules of its own */
    WEIGHT_MENTIONED, /* a difference may be just how the two builds are told apart */
    WEIGHT_DECISIVE,
};

/* When its absence is worth a note. */
enum need { NEED_NEVER, NEED_IN_GATE, NEED_ALWAYS };

static const struct {
    const char *title, *verb;
    enum weight weight;
    enum need need;
} facts[FACTS] = {
    [FACT_ENGINE] = {"engine", "differs", WEIGHT_DECISIVE, NEED_ALWAYS},
    [FACT_CPU_MODEL] = {"CPU model", "differs", WEIGHT_DECISIVE, NEED_ALWAYS},
    [FACT_LIBC] = {"libc build", "differs", WEIGHT_DECISIVE, NEED_ALWAYS},
    [FACT_RAW] = {"--raw option", "differs", WEIGHT_DECISIVE, NEED_NEVER},
    [FACT_SKIP] = {"--skip option", "differs", WEIGHT_DECISIVE, NEED_NEVER},
    [FACT_INHERIT] = {"--inherit option", "differs", WEIGHT_DECISIVE, NEED_NEVER},
    [FACT_ATTACHED] = {"use of --pid", "differs", WEIGHT_DECISIVE, NEED_NEVER},
    [FACT_PINNED] = {"pinning to one CPU", "differs", WEIGHT_MENTIONED, NEED_NEVER},
    [FACT_ENVIRONMENT] = {"environment", "differs", WEIGHT_DECISIVE, NEED_IN_GATE},
    [FACT_ARGUMENTS] = {"arguments", "differ", WEIGHT_MENTIONED, NEED_IN_GATE},
    [FACT_OPTIONS] = {"counting options", "differ", WEIGHT_DECISIVE, NEED_NEVER},
    [FACT_UNCOUNTED_CHILDREN] = {"threads that calls start", "differ", WEIGHT_NONE, NEED_IN_GATE},
    [FACT_EXIT_STATUS] = {"program's exit status", "differs", WEIGHT_NONE, NEED_NEVER},
    [FACT_CRASHED_CHILDREN] = {"number of child processes that crashed", "differs", WEIGHT_NONE,
                               NEED_NEVER},
};

/* Most facts keep blanks as underscores. */
static char *fact_text(enum fact fact, const char *value)
{
    char *text = text_format("%.400s", value ? value : "0");

    for (char *at = text; !fact_is_words(fact) && (at = strchr(at, '_'));)
        *at = ' ';
    return text;
}

static char *describe_difference(const struct comparison *comparison, enum fact fact)
{
    char *before = fact_text(fact, comparison->sets[BASE]->facts[fact]);
    char *after = fact_text(fact, comparison->sets[NEW]->facts[fact]);
    char *text = text_format("the %s %s: %s in the base, %s in the new", facts[fact].title,
                             facts[fact].verb, before, after);

    free(before);
    free(after);
    return text;
}

/* ---- How they were measured ---- */

static void note_unchecked(struct comparison *comparison)
{
    enum need least = comparison->options.has_limit ? NEED_IN_GATE : NEED_ALWAYS;
    struct error titles = {0};

    for (enum fact fact = 0; fact < FACTS; fact++)
        if (facts[fact].need >= least &&
            !(comparison->sets[BASE]->facts[fact] && comparison->sets[NEW]->facts[fact]))
            error_append(&titles, "%s%s", *titles.text ? ", " : "", facts[fact].title);
    if (*titles.text)
        array_push(&comparison->notes,
                   text_format("Not recorded on both sides, so not checked: %s.", titles.text));
}

static bool are_alike(enum fact fact, const char *base, const char *changed)
{
    if (fact != FACT_ARGUMENTS)
        return same_name(base, changed);

    char *before = fact_digest(base), *after = fact_digest(changed);
    bool is_same = same_name(before, after);
    free(before);
    free(after);
    return is_same;
}

static void check_fact(struct comparison *comparison, enum fact fact)
{
    const char *base = comparison->sets[BASE]->facts[fact];
    const char *changed = comparison->sets[NEW]->facts[fact];

    if (!base || !changed || are_alike(fact, base, changed))
        return;
    /* More CPUs could hide a regression. Fewer are what a program that became serial gets. */
    if (facts[fact].weight == WEIGHT_DECISIVE ||
        (fact == FACT_PINNED && measurements_fact_holds(comparison->sets[BASE], fact)))
        array_push(&comparison->differences, describe_difference(comparison, fact));
    else if (facts[fact].weight == WEIGHT_MENTIONED && !comparison->options.is_paired)
        array_push(&comparison->warnings, describe_difference(comparison, fact));
}

/* ---- How they ended ---- What is not recorded is taken to be 0. */

static long number_of(const struct measurements *set, enum fact fact)
{
    return set->facts[fact] ? strtol(set->facts[fact], NULL, 10) : 0;
}

/* The signal that killed the program, or 0. */
static int fatal_signal(const struct measurements *set)
{
    long status = number_of(set, FACT_EXIT_STATUS);

    return status > 128 && status < 128 + NSIG ? (int)status - 128 : 0;
}

/* As a server is, once its client is done. */
static bool was_stopped(const struct measurements *set)
{
    int signal = fatal_signal(set);

    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP ||
           measurements_fact_holds(set, FACT_INTERRUPTED);
}

bool is_open_ended(const struct measurements *set)
{
    return was_stopped(set) || measurements_fact_holds(set, FACT_ATTACHED);
}

static void check_ending(struct comparison *comparison, enum side side)
{
    const struct measurements *set = comparison->sets[side];
    const char *name = side_name(side);

    if (fatal_signal(set) && !was_stopped(set))
        array_push(&comparison->faults, text_format("a signal killed the %s program (%s)", name,
                                                    strsignal(fatal_signal(set))));
    if (was_stopped(set) && !is_open_ended(comparison->sets[other_side(side)]))
        array_push(&comparison->faults, text_format("only the %s run was interrupted", name));
    if (measurements_fact_holds(set, FACT_INCOMPLETE))
        array_push(&comparison->faults,
                   text_format("fnstat failed in the %s run, whose counts are incomplete", name));
}

/* A base that failed has done less, which cannot hide a regression; so that can be forced. */
static void check_failures(struct comparison *comparison, enum fact fact)
{
    long base = number_of(comparison->sets[BASE], fact);
    long changed = number_of(comparison->sets[NEW], fact);

    if (base != changed && changed)
        array_push(&comparison->faults, describe_difference(comparison, fact));
    else if (base != changed)
        array_push(&comparison->differences, describe_difference(comparison, fact));
    else if (base && fact == FACT_EXIT_STATUS)
        array_push(&comparison->warnings, text_format("both programs ended with status %ld", base));
}

void comparison_check_comparable(struct comparison *comparison)
{
    for (enum fact fact = 0; fact < FACTS; fact++)
        check_fact(comparison, fact);
    check_failures(comparison, FACT_EXIT_STATUS);
    check_failures(comparison, FACT_CRASHED_CHILDREN);
    check_ending(comparison, BASE);
    check_ending(comparison, NEW);
    if (!comparison->options.is_paired) /* pairs share a machine */
        note_unchecked(comparison);
}
