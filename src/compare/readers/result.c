/* A JSON result, which is one run. Keys may come in any order, and unknown ones are passed over. */
#include "private.h"
#include "scanner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NEWEST_VERSION = 1 };

/* Its texts are the scanner's. */
struct entry {
    const char *event, *reason;
    double total, self;
    bool has_self, is_estimated, is_repeatable;
};

struct reader {
    struct scanner scanner;
    const struct source *source;
    struct measurements *set;
    ARRAY(struct entry) entries; /* of the region being read */
    struct error *err;
    bool has_error; /* other than the scanner's */
};

static bool read_flag(struct scanner *scanner)
{
    const char *text = scanner_text(scanner);

    return text && !same_name(text, "false") && strcmp(text, "0") != 0;
}

static void give_up(struct reader *reader)
{
    reader->has_error = true;
    scanner_fail(&reader->scanner, "");
}

/* ---- Regions ---- */

static struct entry read_cell(struct scanner *scanner, const char *event)
{
    struct entry entry = {.event = event, .total = NAN};

    if (!scanner_open(scanner, '{'))
        return entry;
    for (const char *key; (key = scanner_key(scanner));) {
        if (same_name(key, "total")) {
            entry.total = scanner_amount(scanner);
        } else if (same_name(key, "self")) {
            entry.self = scanner_amount(scanner);
            entry.has_self = true;
        } else if (same_name(key, "estimated")) {
            entry.is_estimated = read_flag(scanner);
        } else if (same_name(key, "repeatable")) {
            entry.is_repeatable = read_flag(scanner);
        } else if (same_name(key, "reason")) {
            entry.reason = scanner_text(scanner);
        } else {
            scanner_skip(scanner);
        }
    }
    return entry;
}

/* Returns false if it contradicts what the region has. One that was named twice is saved twice. */
static bool add_entry(struct measurements *set, struct measured_region *region,
                      const struct entry *entry)
{
    struct series *series = measured_series_for(region, measurements_event(set, entry->event));

    if (series->totals.count)
        return !islessgreater(series->totals.items[0], entry->total);
    measurements_add_value(set, &series->totals, entry->total);
    if (entry->has_self)
        measurements_add_value(set, &series->selves, entry->self);
    series->is_estimated = entry->is_estimated;
    series->is_repeatable = entry->is_repeatable;
    if (isnan(entry->total) && entry->reason)
        series->reason = text_copy(entry->reason);
    return true;
}

static void add_region(struct reader *reader, const char *name, size_t line)
{
    bool ok = name || source_fail(reader->source, line, reader->err, "a region has no name");
    struct measured_region *region = ok ? measurements_region(reader->set, name) : NULL;

    for (size_t i = 0; ok && i < reader->entries.count; i++)
        ok = (add_entry(reader->set, region, &reader->entries.items[i]) ||
              source_fail(reader->source, line, reader->err,
                          "the region '%.200s' is there twice, with different values", name)) &&
             source_check_size(reader->source, reader->set, reader->err);
    if (!ok || !source_check_size(reader->source, reader->set, reader->err))
        give_up(reader);
}

static void read_region(struct reader *reader)
{
    struct scanner *scanner = &reader->scanner;
    struct entry calls = {.event = MEASURED_CALLS, .total = NAN};
    struct entry cut_short = {.event = MEASURED_CUT_SHORT};
    const char *name = NULL;

    if (!scanner_open(scanner, '{'))
        return;

    size_t line = scanner->line;
    reader->entries.count = 0;
    for (const char *key; (key = scanner_key(scanner));) {
        if (same_name(key, "name"))
            name = scanner_text(scanner);
        else if (same_name(key, "calls"))
            calls.total = scanner_amount(scanner);
        else if (same_name(key, "calls_estimated"))
            calls.is_estimated = read_flag(scanner);
        else if (same_name(key, "unwound") || same_name(key, "unfinished"))
            cut_short.total += scanner_amount(scanner);
        else if (!same_name(key, "events"))
            scanner_skip(scanner);
        else if (scanner_open(scanner, '{'))
            while ((key = scanner_key(scanner)))
                array_push(&reader->entries, read_cell(scanner, key));
    }
    array_push(&reader->entries, calls);
    if (cut_short.total > 0)
        array_push(&reader->entries, cut_short);
    if (!scanner->problem)
        add_region(reader, name, line);
}

/* ---- Facts ---- */

/* FACT_ARGUMENTS stands for the whole command. */
static void read_words(struct reader *reader, enum fact fact)
{
    text_list words = {0};

    if (!scanner_open(&reader->scanner, '['))
        return;
    while (scanner_item(&reader->scanner)) {
        const char *word = scanner_text(&reader->scanner);
        array_push(&words, text_copy(word ? word : ""));
    }
    if (fact == FACT_ARGUMENTS)
        measurements_note_command(reader->set, &words);
    else
        measurements_set_words(reader->set, fact, words.items, words.count);
    text_list_free(&words);
}

static void read_fact(struct reader *reader, const char *key)
{
    enum fact fact = same_name(key, "command") ? FACT_ARGUMENTS : fact_named(key);

    if (same_name(key, "attached_pid")) {
        measurements_set_flag(reader->set, FACT_ATTACHED, scanner_amount(&reader->scanner) > 0);
    } else if (fact == FACTS) {
        scanner_skip(&reader->scanner);
    } else if (fact_is_words(fact)) {
        read_words(reader, fact);
    } else if (fact == FACT_SKIP || fact == FACT_EXIT_STATUS) {
        double number = scanner_amount(&reader->scanner);
        if (number < 0x1p64)
            measurements_set_number(reader->set, fact, (uint64_t)number);
    } else {
        measurements_set_fact(reader->set, fact, scanner_text(&reader->scanner));
    }
}

static void read_object(struct reader *reader)
{
    struct scanner *scanner = &reader->scanner;
    const char *path = NULL, *build_id = NULL;

    if (!scanner_open(scanner, '{'))
        return;
    for (const char *key; (key = scanner_key(scanner));) {
        if (same_name(key, "path"))
            path = scanner_text(scanner);
        else if (same_name(key, "build_id"))
            build_id = scanner_text(scanner);
        else
            scanner_skip(scanner);
    }
    if (path)
        measurements_note_object(reader->set, path, build_id);
}

/* ---- The whole ---- */

static void read_list(struct reader *reader, void (*read_item)(struct reader *reader))
{
    if (scanner_open(&reader->scanner, '['))
        while (scanner_item(&reader->scanner))
            read_item(reader);
}

static void read_version(struct reader *reader)
{
    double version = scanner_amount(&reader->scanner);

    if (isnan(version))
        scanner_fail(&reader->scanner, "the format's version should be here");
    if (version == NEWEST_VERSION || reader->scanner.problem)
        return;
    source_fail(reader->source, reader->scanner.line, reader->err,
                "the format's version is %g, and this fnstat reads version %d; use a newer one",
                version, NEWEST_VERSION);
    give_up(reader);
}

static void read_top(struct reader *reader)
{
    struct scanner *scanner = &reader->scanner;

    scanner_open(scanner, '{');
    for (const char *key; (key = scanner_key(scanner));) {
        if (same_name(key, "fnstat"))
            read_version(reader);
        else if (same_name(key, "regions"))
            read_list(reader, read_region);
        else if (same_name(key, "objects"))
            read_list(reader, read_object);
        else if (!same_name(key, "host"))
            read_fact(reader, key);
        else if (scanner_open(scanner, '{'))
            while ((key = scanner_key(scanner)))
                read_fact(reader, key);
    }
}

static char *find_version_key(char *text)
{
    static const char key[] = "\"fnstat\"";

    for (char *at = text; (at = strstr(at, key)); at++)
        if (at[strlen(key) + strspn(at + strlen(key), " \t\r\n")] == ':')
            return at;
    return NULL;
}

/* The program's own output may come first. The version is the first key, unless they were sorted;
 * then the result begins at the last brace that begins a line, or else at the first of all. */
char *result_start(char *text)
{
    char *key = find_version_key(text), *at = key;

    if (!key)
        return NULL;
    while (at > text && strchr(" \t\r\n", at[-1]))
        at--;
    if (at > text && at[-1] == '{')
        return at - 1;
    for (; at > text; at--)
        if (*at == '{' && at[-1] == '\n')
            return at;
    return memchr(text, '{', (size_t)(key - text));
}

bool read_result(struct source *source, char *start, struct measurements *set, struct error *err)
{
    struct reader reader = {
        .scanner = {.at = start, .line = 1}, .source = source, .set = set, .err = err};
    struct scanner *scanner = &reader.scanner;

    for (const char *at = source->text; at < start; at++)
        scanner->line += *at == '\n';
    measurements_set_fact(set, FACT_INHERIT, "false"); /* if the key is not there */
    set->knows_cut_short = true;
    read_top(&reader);
    array_free(&reader.entries);
    if (find_version_key(scanner->at) && !scanner->problem)
        scanner_fail(scanner, "a second result follows this one; keep one in a file, or use fnstat "
                              "cycle for repeats");
    if (scanner->problem && !reader.has_error)
        source_fail(source, scanner->line, err, "%s", scanner->problem);
    return !scanner->problem;
}
