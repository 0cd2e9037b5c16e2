/* A comparison for people: the table, the reasons for its doubts, and last the gate's verdict. */
#include "number_cells.h"
#include "output/comparison.h"
#include "sentences.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* A comment on a pull request has room for only so much. */
enum { MOST_MARKDOWN_ROWS = 100, MOST_REASONS = 10, MOST_FUNCTIONS = 20 };

/* One long name must not pad every row. */
enum { WIDEST_COLUMN = 60, ROWS_AT_ONCE = 20000 };

struct writer {
    const struct comparison *comparison;
    enum table_style style;
    FILE *out;
};

PRINTF_LIKE(4)
static void say(const struct writer *writer, const char *label, enum tone tone, const char *format,
                ...)
{
    va_list args;

    va_start(args, format);
    char *text = text_vformat(format, args);
    va_end(args);
    table_write_paragraph(writer->style, label, tone, text, writer->out);
    free(text);
}

static struct table new_table(const struct writer *writer)
{
    return (struct table){writer->out, writer->style, WIDEST_COLUMN, .rows_at_once = ROWS_AT_ONCE};
}

static enum tone verdict_tone(enum verdict verdict, bool higher_is_better)
{
    switch (verdict) {
    case VERDICT_LOWER:
    case VERDICT_HIGHER:
        return (verdict == VERDICT_HIGHER) == higher_is_better ? TONE_GOOD : TONE_BAD;
    case VERDICT_PASS:
        return TONE_GOOD;
    case VERDICT_REGRESSION:
    case VERDICT_MISSING:
        return TONE_BAD;
    case VERDICT_TOO_NOISY:
    case VERDICT_UNLIKE_WORK:
    case VERDICT_NOT_COMPARABLE:
        return TONE_WARNING;
    default:
        return TONE_PLAIN;
    }
}

static void write_sides(const struct writer *writer)
{
    const struct comparison *comparison = writer->comparison;

    for (enum side side = BASE; side < SIDES; side++) {
        const char *name = comparison->sets[side]->name;
        uint32_t runs = 0;

        array_each (change, &comparison->changes)
            runs = MAX(runs, change->runs[side]);
        say(writer, side == BASE ? "base" : "new", TONE_PLAIN, "%s (%u %s%s%s%s)", name ? name : "",
            runs, runs == 1 ? "run" : "runs", comparison->options.is_paired ? ", paired" : "",
            comparison->options.self ? ", self cost" : "",
            comparison->options.per_call ? ", per call" : "");
    }
}

/* ---- The table ---- */

static void add_row(struct table *table, const struct change *change, bool has_intervals)
{
    enum tone tone = verdict_tone(change->verdict, change->traits->higher_is_better);
    const char *verdict = verdict_name(change->verdict);

    table_add(table, change->region);
    table_add(table, change->event);
    for (enum side side = BASE; side < SIDES; side++)
        add_value_cell(table, change->mean[side], change->traits->nanoseconds,
                       change->series[side] && change->series[side]->is_estimated);
    add_percent_cell(table, percent_change(change->mean[BASE], change->mean[NEW]));
    if (has_intervals)
        add_interval_cell(table, 100 * (change->low - 1), 100 * (change->high - 1));
    if (!verdict)
        verdict = change->doubt >= DOUBT_ONE_RUN ? "one run" : "n/a";
    table_add_toned(table, verdict, tone);
}

/* What failed the gate comes first, then what moved most. */
static int compare_urgency(const void *a, const void *b)
{
    const struct change *left = *(const struct change *const *)a;
    const struct change *right = *(const struct change *const *)b;
    bool left_failed = left->is_gated && left->verdict > VERDICT_PASS;
    bool right_failed = right->is_gated && right->verdict > VERDICT_PASS;
    double left_size = fmax(0, fabs(percent_change(left->mean[BASE], left->mean[NEW])));
    double right_size = fmax(0, fabs(percent_change(right->mean[BASE], right->mean[NEW])));

    if (left_failed != right_failed)
        return COMPARE(right_failed, left_failed);
    if (left->is_gated != right->is_gated)
        return COMPARE(right->is_gated, left->is_gated);
    return left_size != right_size ? COMPARE(right_size, left_size) : COMPARE(left, right);
}

static void write_table(const struct writer *writer)
{
    const struct comparison *comparison = writer->comparison;
    struct table table = new_table(writer);
    size_t count = comparison->changes.count;
    const struct change **rows = must_alloc(count, sizeof *rows);
    bool has_intervals = false;

    for (size_t i = 0; i < count; i++) {
        rows[i] = &comparison->changes.items[i];
        has_intervals |= !isnan(rows[i]->low);
    }
    table_add_column(&table, "region", ALIGN_LEFT);
    table_add_column(&table, "event", ALIGN_LEFT);
    table_add_column(&table, "base", ALIGN_RIGHT);
    table_add_column(&table, "new", ALIGN_RIGHT);
    table_add_column(&table, "change", ALIGN_RIGHT);
    if (has_intervals)
        table_add_column(&table, "95% interval", ALIGN_RIGHT);
    table_add_column(&table, "verdict", ALIGN_LEFT);
    if (writer->style == TABLE_MARKDOWN && count > MOST_MARKDOWN_ROWS) {
        qsort(rows, count, sizeof *rows, compare_urgency);
        count = MOST_MARKDOWN_ROWS;
    }
    for (size_t row; table_next_row(&table, count, &row);)
        add_row(&table, rows[row], has_intervals);
    if (count < comparison->changes.count)
        say(writer, NULL, TONE_PLAIN, "%zu more rows: the plain table and --json have all.",
            comparison->changes.count - count);
    free(rows);
}

static void write_functions(const struct writer *writer)
{
    const struct comparison *comparison = writer->comparison;
    static const char *const numbers[] = {"base self",  "new self",  "moved",      "change",
                                          "base share", "new share", "total moved"};
    struct table table = new_table(writer);
    size_t count = MIN(comparison->functions.count, MOST_FUNCTIONS);

    table_add_column(&table, "function", ALIGN_LEFT);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        table_add_column(&table, numbers[i], ALIGN_RIGHT);
    table_add_column(&table, "verdict", ALIGN_LEFT);
    for (size_t row; table_next_row(&table, count, &row);) {
        const struct function_change *function = &comparison->functions.items[row];

        table_add(&table, function->name);
        add_value_cell(&table, function->self_ns[BASE], 1, false);
        add_value_cell(&table, function->self_ns[NEW], 1, false);
        add_time_change_cell(&table, function->self_ns[NEW] - function->self_ns[BASE]);
        add_percent_cell(&table, percent_change(function->self_ns[BASE], function->self_ns[NEW]));
        add_share_cell(&table, function->self_percent[BASE]);
        add_share_cell(&table, function->self_percent[NEW]);
        add_time_change_cell(&table, function->total_ns[NEW] - function->total_ns[BASE]);
        if (function->self_verdict != VERDICT_UNCLEAR || function->total_verdict == VERDICT_UNCLEAR)
            table_add_toned(&table, verdict_name(function->self_verdict),
                            verdict_tone(function->self_verdict, false));
        else
            table_add(&table,
                      function->total_verdict == VERDICT_HIGHER ? "total higher" : "total lower");
    }
    if (count < comparison->functions.count)
        say(writer, NULL, TONE_PLAIN,
            "%zu more moved less: -r picks functions, and --json has all.",
            comparison->functions.count - count);
}

/* ---- Below it ---- */

/* Under a gate, of each gated row that did not pass; else of each that has nothing to show. */
static bool needs_reason(const struct comparison *comparison, const struct change *change)
{
    if (comparison->verdict == VERDICT_NOT_COMPARABLE)
        return false;
    if (comparison->options.has_limit)
        return change->is_gated && change->verdict > VERDICT_PASS &&
               change->verdict != VERDICT_NOT_COMPARABLE;
    return change->doubt && change->doubt < DOUBT_ONE_RUN;
}

static void write_reason(const struct writer *writer, const struct change *change)
{
    char *reason = change_reason(writer->comparison, change);

    if (!reason)
        reason = change->mean[BASE] > 0
                     ? text_format("%+.4g%%, beyond the limit",
                                   percent_change(change->mean[BASE], change->mean[NEW]))
                     : text_copy("up from zero");
    /* At the start of a line, a name could begin a list. */
    say(writer, NULL, TONE_PLAIN, "%s%s, %s: %s.", writer->style == TABLE_MARKDOWN ? "In " : "",
        change->region, change->event, reason);
    free(reason);
}

static void write_reasons(const struct writer *writer)
{
    const struct comparison *comparison = writer->comparison;
    size_t count = 0;
    bool has_idle = false, has_one_run = false;

    for (enum verdict verdict = VERDICTS; verdict-- > VERDICT_NONE;) {
        if (comparison->options.has_limit ? !comparison->counts[verdict] : verdict > VERDICT_HIGHER)
            continue;
        array_each (change, &comparison->changes) {
            if (change->verdict != verdict || !needs_reason(comparison, change))
                continue;
            if (change->doubt == DOUBT_ONE_RUN && has_one_run) /* the advice is the same */
                continue;
            has_one_run |= change->doubt == DOUBT_ONE_RUN;
            if (count++ < MOST_REASONS)
                write_reason(writer, change);
            has_idle |= change->is_gated && change->doubt == DOUBT_NEVER_ENTERED &&
                        change->doubted_side == BASE && !comparison->options.ignores_idle;
        }
    }
    if (count > MOST_REASONS)
        say(writer, NULL, TONE_PLAIN, "And %zu more.", count - MOST_REASONS);
    if (has_idle && !comparison->options.is_paired)
        say(writer, NULL, TONE_PLAIN,
            "Pick regions with -r, or give --ignore-idle to leave out those that "
            "neither side entered.");
}

static void write_warnings(const struct writer *writer, const char *label, const text_list *list)
{
    array_each (sentence, list)
        say(writer, label, TONE_WARNING, "%s.", *sentence);
}

static void write_notes(const struct writer *writer)
{
    const struct comparison *comparison = writer->comparison;

    if (comparison->idle_count)
        say(writer, NULL, TONE_PLAIN, "Left out: %zu never entered.", comparison->idle_count);
    array_each (note, &comparison->notes)
        say(writer, NULL, TONE_PLAIN, "%s", *note);
    write_warnings(writer, "warning", &comparison->warnings);
    write_warnings(writer, comparison->options.force ? "forced" : "unlike",
                   &comparison->differences);
    write_warnings(writer, "failed", &comparison->faults);
}

static void write_conclusion(const struct writer *writer)
{
    const struct comparison *comparison = writer->comparison;
    char *conclusion = comparison_conclusion(comparison);

    if (conclusion)
        say(writer, verdict_title(comparison->verdict), verdict_tone(comparison->verdict, false),
            "%s", conclusion);
    free(conclusion);
}

enum comparison_format comparison_format_for(FILE *out)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    bool is_refused = (no_colour && *no_colour) || (terminal && strcmp(terminal, "dumb") == 0);

    return !is_refused && isatty(fileno(out)) ? COMPARISON_COLOUR : COMPARISON_PLAIN;
}

void comparison_write(const struct comparison *comparison, enum comparison_format format, FILE *out)
{
    static const enum table_style styles[] = {[COMPARISON_PLAIN] = TABLE_BORDERS,
                                              [COMPARISON_COLOUR] = TABLE_COLOURED,
                                              [COMPARISON_MARKDOWN] = TABLE_MARKDOWN};

    if (format == COMPARISON_JSON) {
        comparison_write_json(comparison, out);
        return;
    }

    struct writer writer = {comparison, styles[format], out};
    /* A pull request is read from its top, and a log from its end. */
    if (format == COMPARISON_MARKDOWN)
        write_conclusion(&writer);
    write_sides(&writer);
    if (comparison->changes.count)
        write_table(&writer);
    if (comparison->functions.count)
        write_functions(&writer);
    write_reasons(&writer);
    write_notes(&writer);
    if (format != COMPARISON_MARKDOWN)
        write_conclusion(&writer);
}
