/* A comparison for people: the table, the reasons for its doubts, and last the gate's verdict. */
#include "sentences.h"
#include "sheet.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* A comment on a pull request has room for only so much. */
enum { MOST_MARKDOWN_ROWS = 100, MOST_REASONS = 10, MOST_MOVERS = 20 };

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

static void write_sides(const struct comparison *comparison, enum comparison_format format,
                        FILE *out)
{
    for (enum side side = BASE; side < SIDES; side++) {
        const char *name = comparison->sets[side]->name;
        uint32_t runs = 0;

        array_each (change, &comparison->changes)
            runs = MAX(runs, change->runs[side]);
        sheet_say(format, side == BASE ? "base" : "new", TONE_PLAIN,
                  text_format("%s (%u %s%s%s%s)", name ? name : "", runs,
                              runs == 1 ? "run" : "runs",
                              comparison->options.is_paired ? ", paired" : "",
                              comparison->options.self ? ", self cost" : "",
                              comparison->options.per_call ? ", per call" : ""),
                  out);
    }
}

/* ---- The table ---- */

static void add_row(struct sheet *sheet, const struct change *change, bool has_intervals)
{
    enum tone tone = verdict_tone(change->verdict, change->traits->higher_is_better);
    const char *verdict = verdict_name(change->verdict);

    sheet_add(sheet, change->region, TONE_PLAIN);
    sheet_add(sheet, change->event, TONE_PLAIN);
    for (enum side side = BASE; side < SIDES; side++)
        sheet_add_value(sheet, change->mean[side], change->traits->nanoseconds,
                        change->series[side] && change->series[side]->is_estimated);
    sheet_add_percent(sheet, percent_change(change->mean[BASE], change->mean[NEW]));
    if (has_intervals)
        sheet_add_interval(sheet, 100 * (change->low - 1), 100 * (change->high - 1));
    if (!verdict)
        verdict = change->doubt >= DOUBT_ONE_RUN ? "one run" : "n/a";
    sheet_add(sheet, verdict, tone);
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

static void write_table(const struct comparison *comparison, enum comparison_format format,
                        FILE *out)
{
    struct sheet_column columns[] = {{"region", false}, {"event", false}, {"base", true},
                                     {"new", true},     {"change", true}, {"95% interval", true},
                                     {"verdict", false}};
    struct sheet sheet = {
        .format = format, .columns = columns, .column_count = COUNT_OF(columns), .out = out};
    size_t count = comparison->changes.count;
    const struct change **rows = must_alloc(count, sizeof *rows);
    bool has_intervals = false;

    for (size_t i = 0; i < count; i++) {
        rows[i] = &comparison->changes.items[i];
        has_intervals |= !isnan(rows[i]->low);
    }
    if (!has_intervals) {
        sheet.column_count--;
        columns[sheet.column_count - 1] = columns[sheet.column_count];
    }
    if (format == COMPARISON_MARKDOWN && count > MOST_MARKDOWN_ROWS) {
        qsort(rows, count, sizeof *rows, compare_urgency);
        count = MOST_MARKDOWN_ROWS;
    }
    for (size_t i = 0; i < count; i++)
        add_row(&sheet, rows[i], has_intervals);
    sheet_finish(&sheet);
    if (count < comparison->changes.count)
        sheet_say(format, NULL, TONE_PLAIN,
                  text_format("%zu more rows: the plain table and --json have all.",
                              comparison->changes.count - count),
                  out);
    free(rows);
}

static void write_movers(const struct comparison *comparison, enum comparison_format format,
                         FILE *out)
{
    static const struct sheet_column columns[] = {
        {"function", false}, {"base self", true},   {"new self", true},
        {"moved", true},     {"change", true},      {"base share", true},
        {"new share", true}, {"total moved", true}, {"verdict", false}};
    struct sheet sheet = {
        .format = format, .columns = columns, .column_count = COUNT_OF(columns), .out = out};
    size_t count = MIN(comparison->movers.count, MOST_MOVERS);

    for (size_t i = 0; i < count; i++) {
        const struct mover *mover = &comparison->movers.items[i];

        sheet_add(&sheet, mover->name, TONE_PLAIN);
        sheet_add_value(&sheet, mover->self_ns[BASE], 1, false);
        sheet_add_value(&sheet, mover->self_ns[NEW], 1, false);
        sheet_add_time_change(&sheet, mover->self_ns[NEW] - mover->self_ns[BASE]);
        sheet_add_percent(&sheet, percent_change(mover->self_ns[BASE], mover->self_ns[NEW]));
        sheet_add_share(&sheet, mover->self_percent[BASE]);
        sheet_add_share(&sheet, mover->self_percent[NEW]);
        sheet_add_time_change(&sheet, mover->total_ns[NEW] - mover->total_ns[BASE]);
        if (mover->self_verdict != VERDICT_UNCLEAR || mover->total_verdict == VERDICT_UNCLEAR)
            sheet_add(&sheet, verdict_name(mover->self_verdict),
                      verdict_tone(mover->self_verdict, false));
        else
            sheet_add(&sheet,
                      mover->total_verdict == VERDICT_HIGHER ? "total higher" : "total lower",
                      TONE_PLAIN);
    }
    sheet_finish(&sheet);
    if (count < comparison->movers.count)
        sheet_say(format, NULL, TONE_PLAIN,
                  text_format("%zu more moved less: -r picks functions, and --json has all.",
                              comparison->movers.count - count),
                  out);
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

static void write_reason(const struct comparison *comparison, const struct change *change,
                         enum comparison_format format, FILE *out)
{
    char *reason = change_reason(comparison, change);

    if (!reason)
        reason = change->mean[BASE] > 0
                     ? text_format("%+.4g%%, beyond the limit",
                                   percent_change(change->mean[BASE], change->mean[NEW]))
                     : text_copy("up from zero");
    /* At the start of a line, a name could begin a list. */
    sheet_say(format, NULL, TONE_PLAIN,
              text_format("%s%s, %s: %s.", format == COMPARISON_MARKDOWN ? "In " : "",
                          change->region, change->event, reason),
              out);
    free(reason);
}

static void write_reasons(const struct comparison *comparison, enum comparison_format format,
                          FILE *out)
{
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
                write_reason(comparison, change, format, out);
            has_idle |= change->is_gated && change->doubt == DOUBT_NEVER_ENTERED &&
                        change->doubted_side == BASE && !comparison->options.ignores_idle;
        }
    }
    if (count > MOST_REASONS)
        sheet_say(format, NULL, TONE_PLAIN, text_format("And %zu more.", count - MOST_REASONS),
                  out);
    if (has_idle && !comparison->options.is_paired)
        sheet_say(format, NULL, TONE_PLAIN,
                  text_copy("Pick regions with -r, or give --ignore-idle to leave out those that "
                            "neither side entered."),
                  out);
}

static void write_warnings(const text_list *sentences, const char *label,
                           enum comparison_format format, FILE *out)
{
    array_each (sentence, sentences)
        sheet_say(format, label, TONE_WARNING, text_format("%s.", *sentence), out);
}

static void write_notes(const struct comparison *comparison, enum comparison_format format,
                        FILE *out)
{
    if (comparison->idle_count)
        sheet_say(format, NULL, TONE_PLAIN,
                  text_format("Left out: %zu never entered.", comparison->idle_count), out);
    array_each (note, &comparison->notes)
        sheet_say(format, NULL, TONE_PLAIN, text_copy(*note), out);
    write_warnings(&comparison->warnings, "warning", format, out);
    write_warnings(&comparison->differences, comparison->options.force ? "forced" : "unlike",
                   format, out);
    write_warnings(&comparison->faults, "failed", format, out);
}

static void write_conclusion(const struct comparison *comparison, enum comparison_format format,
                             FILE *out)
{
    char *conclusion = comparison_conclusion(comparison);

    if (conclusion)
        sheet_say(format, verdict_title(comparison->verdict),
                  verdict_tone(comparison->verdict, false), conclusion, out);
}

enum comparison_format comparison_format_for(FILE *out)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    bool is_refused = (no_colour && *no_colour) || (terminal && strcmp(terminal, "dumb") == 0);

    return !is_refused && isatty(fileno(out)) ? COMPARISON_COLOUR : COMPARISON_PLAIN;
}

void comparison_write(const struct comparison *comparison, enum comparison_format format, FILE *out)
{
    if (format == COMPARISON_JSON) {
        comparison_write_json(comparison, out);
        return;
    }
    /* A pull request is read from its top, and a log from its end. */
    if (format == COMPARISON_MARKDOWN)
        write_conclusion(comparison, format, out);
    write_sides(comparison, format, out);
    write_table(comparison, format, out);
    write_movers(comparison, format, out);
    write_reasons(comparison, format, out);
    write_notes(comparison, format, out);
    if (format != COMPARISON_MARKDOWN)
        write_conclusion(comparison, format, out);
}
