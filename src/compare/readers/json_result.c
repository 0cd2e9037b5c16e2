/* A JSON result, which is one run. Keys may come in any order, and unknown ones are passed over. */
#include "base/json_reader.h"
#include "input_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NEWEST_VERSION = 1 };

/* One event of a region. The region's name may come after it. */
struct cell {
    const char *event;
    char *reason;
    double total, self;
    bool has_self, is_estimated, is_repeatable;
};

struct reader {
    const struct input_file *file;
    struct measurements *set;
    struct error *err;
    bool has_error; /* in `err`, and not of the JSON */

    /* The region being read. */
    const char *start;
    char *name;
    ARRAY(struct cell) cells;
    struct cell calls, cut_short;

    /* The list of words, or the object file, being read. */
    enum fact fact;
    text_list words;
    char *path, *build_id;
};

static bool get_flag(struct json_reader *json)
{
    const char *text = json_get_text(json);

    return text && !same_name(text, "false") && strcmp(text, "0") != 0;
}

static void keep_text(struct json_reader *json, char **kept)
{
    const char *text = json_get_text(json);

    free(*kept);
    *kept = text ? text_copy(text) : NULL;
}

static void forget_text(char **kept)
{
    free(*kept);
    *kept = NULL;
}

static void stop_unless(bool ok, struct json_reader *json, struct reader *reader)
{
    reader->has_error |= !ok;
    if (!ok)
        json_fail(json, "%s", reader->err->text);
}

/* ---- Regions ---- */

static void read_cell_member(struct json_reader *json, const char *key, void *context)
{
    struct reader *reader = context;
    struct cell *cell = &reader->cells.items[reader->cells.count - 1];

    if (same_name(key, "total")) {
        cell->total = json_get_count(json);
    } else if (same_name(key, "self")) {
        cell->self = json_get_count(json);
        cell->has_self = true;
    } else if (same_name(key, "estimated")) {
        cell->is_estimated = get_flag(json);
    } else if (same_name(key, "repeatable")) {
        cell->is_repeatable = get_flag(json);
    } else if (same_name(key, "reason")) {
        keep_text(json, &cell->reason);
    }
}

static void read_cell(struct json_reader *json, const char *event, void *context)
{
    struct reader *reader = context;

    array_push(&reader->cells, {.event = measurements_event(reader->set, event), .total = NAN});
    stop_unless(input_file_check_size(reader->file, reader->set, reader->err), json, reader);
    json_enter(json, '{', read_cell_member, NULL);
}

static void read_region_member(struct json_reader *json, const char *key, void *context)
{
    struct reader *reader = context;

    if (same_name(key, "name"))
        keep_text(json, &reader->name);
    else if (same_name(key, "calls"))
        reader->calls.total = json_get_count(json);
    else if (same_name(key, "calls_reason"))
        keep_text(json, &reader->calls.reason);
    else if (same_name(key, "calls_estimated"))
        reader->calls.is_estimated = get_flag(json);
    else if (same_name(key, "unwound") || same_name(key, "unfinished"))
        reader->cut_short.total += json_get_count(json);
    else if (same_name(key, "events"))
        json_enter(json, '{', read_cell, NULL);
}

/* Returns false if it contradicts what the region has. One that was named twice is saved twice. */
static bool add_cell(struct measurements *set, struct measured_region *region,
                     const struct cell *cell)
{
    struct series *series = measured_series_for(region, measurements_event(set, cell->event));

    if (series->totals.count)
        return !islessgreater(series->totals.items[0], cell->total);
    measurements_add_value(set, &series->totals, cell->total);
    if (cell->has_self)
        measurements_add_value(set, &series->selves, cell->self);
    series->is_estimated = cell->is_estimated;
    series->is_repeatable = cell->is_repeatable;
    if (isnan(cell->total) && cell->reason)
        series->reason = text_copy(cell->reason);
    return true;
}

static bool add_region(struct reader *reader)
{
    const struct input_file *file = reader->file;

    if (!reader->name)
        return input_file_fail(file, json_line_at(file->text, reader->start), reader->err,
                               "a region has no name");
    array_push(&reader->cells, reader->calls);
    reader->calls.reason = NULL;
    if (reader->cut_short.total > 0)
        array_push(&reader->cells, reader->cut_short);

    struct measured_region *region = measurements_region(reader->set, reader->name);
    bool is_repeat = region->series.count > 0;
    array_each (cell, &reader->cells)
        if (!add_cell(reader->set, region, cell) && is_repeat)
            return input_file_fail(file, json_line_at(file->text, reader->start), reader->err,
                                   "the region '%.200s' is there twice, with different values",
                                   reader->name);
    return input_file_check_size(file, reader->set, reader->err);
}

static void forget_region(struct reader *reader)
{
    array_each (cell, &reader->cells)
        free(cell->reason);
    reader->cells.count = 0;
    forget_text(&reader->calls.reason);
    forget_text(&reader->name);
}

static void end_region(struct json_reader *json, void *reader)
{
    stop_unless(add_region(reader), json, reader);
    forget_region(reader);
}

static void read_region(struct json_reader *json, const char *key, void *context)
{
    struct reader *reader = context;

    (void)key;
    reader->start = json_position(json);
    reader->calls = (struct cell){.event = MEASURED_CALLS, .total = NAN};
    reader->cut_short = (struct cell){.event = MEASURED_CUT_SHORT};
    json_enter(json, '{', read_region_member, end_region);
}

/* ---- Facts ---- */

static void read_word(struct json_reader *json, const char *key, void *context)
{
    const char *word = json_get_text(json);

    (void)key;
    array_push(&((struct reader *)context)->words, text_copy(word ? word : ""));
}

/* FACT_ARGUMENTS stands for the whole command. */
static void end_words(struct json_reader *json, void *context)
{
    struct reader *reader = context;

    (void)json;
    if (reader->fact == FACT_ARGUMENTS)
        measurements_note_command(reader->set, &reader->words);
    else
        measurements_set_words(reader->set, reader->fact, reader->words.items, reader->words.count);
    text_list_free(&reader->words);
}

static void read_fact(struct json_reader *json, const char *key, void *context)
{
    struct reader *reader = context;
    enum fact fact = same_name(key, "command") ? FACT_ARGUMENTS : fact_named(key);

    if (same_name(key, "attached_pid")) {
        measurements_set_flag(reader->set, FACT_ATTACHED, json_get_count(json) > 0);
    } else if (fact_is_words(fact)) {
        reader->fact = fact;
        json_enter(json, '[', read_word, end_words);
    } else if (fact == FACT_SKIP || fact == FACT_EXIT_STATUS) {
        double number = json_get_count(json);
        if (number < 0x1p64)
            measurements_set_number(reader->set, fact, (uint64_t)number);
    } else if (fact != FACTS) {
        measurements_set_fact(reader->set, fact, json_get_text(json));
    }
}

static void read_object_member(struct json_reader *json, const char *key, void *context)
{
    struct reader *reader = context;

    if (same_name(key, "path"))
        keep_text(json, &reader->path);
    else if (same_name(key, "build_id"))
        keep_text(json, &reader->build_id);
}

static void end_object(struct json_reader *json, void *context)
{
    struct reader *reader = context;

    (void)json;
    if (reader->path)
        measurements_note_object(reader->set, reader->path, reader->build_id);
    forget_text(&reader->path);
    forget_text(&reader->build_id);
}

static void read_object(struct json_reader *json, const char *key, void *context)
{
    (void)key, (void)context;
    json_enter(json, '{', read_object_member, end_object);
}

/* ---- The whole ---- */

static void read_version(struct json_reader *json)
{
    double version = json_get_count(json);

    if (isnan(version))
        json_fail(json, "the format's version should be here");
    else if (version != NEWEST_VERSION)
        json_fail(json,
                  "the format's version is %g, and this fnstat reads version %d; use a newer one",
                  version, NEWEST_VERSION);
}

static void read_top_member(struct json_reader *json, const char *key, void *reader)
{
    if (same_name(key, "fnstat"))
        read_version(json);
    else if (same_name(key, "regions"))
        json_enter(json, '[', read_region, NULL);
    else if (same_name(key, "objects"))
        json_enter(json, '[', read_object, NULL);
    else if (same_name(key, "host"))
        json_enter(json, '{', read_fact, NULL);
    else
        read_fact(json, key, reader);
}

static const char *find_version_key(const char *text)
{
    static const char key[] = "\"fnstat\"";

    for (const char *at = text; (at = strstr(at, key)); at++)
        if (at[strlen(key) + strspn(at + strlen(key), " \t\r\n")] == ':')
            return at;
    return NULL;
}

/* The program's own output may come first. The version is the first key, unless they were sorted;
 * then the result begins at the last brace that begins a line, or else at the first of all. */
const char *find_json_result(const char *text)
{
    const char *key = find_version_key(text), *at = key;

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

bool read_json_result(const struct input_file *file, const char *start, struct measurements *set,
                      struct error *err)
{
    struct reader reader = {.file = file, .set = set, .err = err};
    struct json_outcome outcome;

    measurements_set_fact(set, FACT_INHERIT, "false"); /* if the key is not there */
    set->knows_cut_short = true;

    bool ok = json_read(start, read_top_member, &reader, &outcome);
    if (ok && find_version_key(outcome.end))
        ok = error_set(&outcome.problem, "a second result follows this one; keep one in a file, or "
                                         "use fnstat cycle for repeats");
    if (!ok && !reader.has_error)
        input_file_fail(file, json_line_at(file->text, outcome.end), err, "%s",
                        outcome.problem.text);
    forget_region(&reader);
    array_free(&reader.cells);
    text_list_free(&reader.words);
    free(reader.path);
    free(reader.build_id);
    return ok;
}

bool measurements_read_json(const char *name, char *text, struct measurements *set,
                            struct error *err)
{
    return read_json_result(&(struct input_file){.name = name, .text = text}, text, set, err);
}
