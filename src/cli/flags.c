#include "flags.h"

#include "destination.h"

#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* What getopt_long returns: a word that is no option, a letter, or FIRST_LONG + an index. */
enum { PLAIN_WORD = 1, FIRST_LONG = 256 };

int flags_show_help(const struct flag_table *table, const char *before, const char *after)
{
    fputs(before, stdout);
    for (const struct flag *flag = table->flags; flag < table->flags + table->count; flag++) {
        char letter[] = {'-', flag->letter, ',', '\0'};
        char *usage = text_format(flag->value_is_optional ? "--%s[=%s]" : "--%s %s", flag->name,
                                  flag->value ? flag->value : "");

        if (flag->heading)
            printf("\n%s:\n", flag->heading);
        printf("  %3s %-25s %s\n", flag->letter ? letter : "", usage, flag->help);
        free(usage);
    }
    fputs(after, stdout);
    return finish_printing(EXIT_SUCCESS);
}

static char *getopt_letters(const struct flag_table *table)
{
    char *letters = must_alloc(sizeof "-:" + 2 * table->count, 1);
    char *end = stpcpy(letters, "-:"); /* keep the order; print nothing */

    for (const struct flag *flag = table->flags; flag < table->flags + table->count; flag++) {
        if (flag->letter)
            *end++ = flag->letter;
        if (flag->letter && flag->value)
            *end++ = ':';
    }
    return letters;
}

static struct option *getopt_names(const struct flag_table *table)
{
    struct option *names = must_alloc(table->count + 1, sizeof *names);

    for (size_t i = 0; i < table->count; i++) {
        const struct flag *flag = &table->flags[i];
        int argument = flag->value ? required_argument : no_argument;

        names[i] =
            (struct option){flag->name, flag->value_is_optional ? optional_argument : argument,
                            NULL, FIRST_LONG + (int)i};
    }
    return names;
}

static const struct flag *flag_for(const struct flag_table *table, int code)
{
    for (size_t i = 0; code && i < table->count; i++)
        if (code == table->flags[i].letter || code == FIRST_LONG + (int)i)
            return &table->flags[i];
    return NULL;
}

static void refuse_long_option(const struct flag_table *table, const char *word, struct error *err)
{
    char *name = text_format("%.*s", (int)strcspn(word, "="), word);
    struct nearest nearest = {.wanted = name};

    for (size_t i = 0; i < table->count; i++) {
        char *known = text_format("--%s", table->flags[i].name);
        nearest_offer(&nearest, known);
        free(known);
    }
    error_set(err, "unknown option '%.100s'", name);
    nearest_suggest(&nearest, err);
    free(name);
}

/* `word` is the last that getopt_long finished with. */
static bool refuse_option(const struct flag_parser *parser, const char *word, struct error *err)
{
    const struct flag *flag = flag_for(parser->table, optopt);

    if (flag && flag->value)
        return error_set(err, "%s needs a value, as in --%s %s", word, flag->name, flag->value);
    if (flag)
        return error_set(err, "--%s takes no value", flag->name);
    if (optopt)
        error_set(err, "unknown option '-%c'", optopt);
    else
        refuse_long_option(parser->table, word, err);
    if (parser->operands->count && !parser->takes_files)
        return error_append(err, " (put -- before the program's own options)");
    return error_append(err, " (see %s --help)", parser->table->command);
}

static bool add_region(word_list *regions, const char *text, size_t most, struct error *err)
{
    array_each (region, regions)
        if (strcmp(*region, text) == 0)
            return true;
    if (regions->count == most)
        return error_set(err, "too many regions: at most %zu can be measured in one run", most);
    array_push(regions, text);
    return true;
}

static bool add_pid(const char *text, tid_list *pids)
{
    uint64_t number = 0;

    if (!parse_whole_number(text, &number) || number == 0 || number > INT_MAX)
        return false;
    array_each (pid, pids)
        if (*pid == (pid_t)number)
            return true;
    array_push(pids, (pid_t)number);
    return true;
}

/* Blanks and line feeds part them too, as pidof and pgrep print them. */
static bool add_pids(const char *text, tid_list *pids, struct error *err)
{
    char *copy = text_copy(text);
    bool ok = true;

    for (char *rest = copy; ok && rest;)
        ok = add_pid(strsep(&rest, ", \n"), pids);
    free(copy);
    return ok ||
           error_set(err, "--pid takes process ids, such as 1234 or 1234,5678, not '%s'", text);
}

static bool set_plain(const struct flag *flag, void *member, const char *text, struct error *err)
{
    if (!flag->value)
        *(bool *)member = true;
    else if (*text)
        *(const char **)member = text;
    else
        return error_set(err, "the value of --%s is empty", flag->name);
    return true;
}

static bool apply(void *settings, const struct flag *flag, const char *text, struct error *err)
{
    void *member = (char *)settings + flag->offset;
    uint64_t *number = member;

    switch (flag->kind) {
    case FLAG_NUMBER:
        return (parse_whole_number(text, number) && *number >= flag->least &&
                *number <= flag->most) ||
               error_set(err, "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                         flag->name, flag->least, flag->most, text);
    case FLAG_DURATION:
        return (parse_duration(text, number) && *number > 0) ||
               error_set(err, "--%s takes a time above zero, such as 10, 2s or 500ms, not '%s'",
                         flag->name, text);
    case FLAG_WORDS:
        array_push((word_list *)member, text);
        return true;
    case FLAG_REGIONS:
        return add_region(member, text, flag->most, err);
    case FLAG_PIDS:
        return add_pids(text, member, err);
    default:
        return flag->take ? flag->take(member, text, err) : set_plain(flag, member, text, err);
    }
}

static bool read_options(const struct flag_parser *parser, int argc, char **argv,
                         const char *letters, const struct option *names, struct error *err)
{
    for (int code; (code = getopt_long(argc, argv, letters, names, NULL)) != -1;) {
        const struct flag *flag = flag_for(parser->table, code);
        bool as_perforator = parser->as_perforator && *parser->as_perforator;

        if (code == PLAIN_WORD) {
            array_push(parser->operands, optarg);
            if (!as_perforator && !parser->takes_files)
                break;
        } else if (!flag) {
            return refuse_option(parser, argv[optind - 1], err);
        } else {
            /* perforator reads -r=sum as -r sum. */
            bool skips_equals = as_perforator && code < FIRST_LONG && flag->value &&
                                optarg != argv[optind - 1] && *optarg == '=';
            if (!apply(parser->settings, flag, skips_equals ? optarg + 1 : optarg, err))
                return false;
        }
    }
    return true;
}

bool flags_parse(const struct flag_parser *parser, int argc, char **argv, struct error *err)
{
    char *letters = getopt_letters(parser->table);
    struct option *names = getopt_names(parser->table);
    bool ok = read_options(parser, argc, argv, letters, names, err);

    for (int i = optind; ok && i < argc; i++)
        array_push(parser->operands, argv[i]);
    if (parser->operands->count)
        array_push(parser->operands, NULL);
    free(names);
    free(letters);
    return ok;
}
