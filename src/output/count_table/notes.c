/* What the numbers alone do not tell. */
#include "output/count_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMES_SAID = 6, MOST_ROWS_SAID = 3, MOST_CAUSES_SAID = 6 };

/* One reason, and all that it makes estimated or missing. */
struct cause {
    const char *reason;
    enum certainty certainty;
    borrowed_texts columns, regions;
};
typedef ARRAY(struct cause) cause_list;

static void add_name(borrowed_texts *names, const char *name)
{
    array_each (known, names)
        if (*known == name)
            return;
    array_push(names, name);
}

/* "a, b and c", or "a, b and 7 more". */
static char *join_names(const borrowed_texts *names)
{
    char *text = text_copy("");

    for (size_t i = 0; i < names->count && i < MOST_NAMES_SAID; i++) {
        const char *separator = i + 1 == names->count ? " and " : ", ";
        text_append(&text, "%s%.200s", i ? separator : "", names->items[i]);
    }
    if (names->count > MOST_NAMES_SAID)
        text_append(&text, " and %zu more", names->count - MOST_NAMES_SAID);
    return text;
}

/* NULL if it is new and the list is full. */
static struct cause *cause_for(cause_list *causes, enum certainty certainty, const char *reason)
{
    array_each (cause, causes)
        if (cause->certainty == certainty && strcmp(cause->reason, reason) == 0)
            return cause;
    if (causes->count == MOST_CAUSES_SAID)
        return NULL;
    array_push(causes, (struct cause){.reason = reason, .certainty = certainty});
    return &causes->items[causes->count - 1];
}

/* Rows come in order, so only the last can be a repeat. Returns false if there is no cause. */
static bool blame(struct cause *cause, const char *column, const struct result_row *row)
{
    if (!cause)
        return false;
    add_name(&cause->columns, column);
    if (!cause->regions.count || cause->regions.items[cause->regions.count - 1] != row->name)
        array_push(&cause->regions, row->name);
    return true;
}

/* Returns false if the list had no room for one of them. */
static bool find_causes(cause_list *causes, const struct result *result,
                        const struct result_row *row, const struct counter_plan *plan)
{
    bool all_fit = true;

    if (row->calls_doubt)
        all_fit = blame(cause_for(causes, VALUE_ESTIMATED, row->calls_doubt), "calls", row);
    for (size_t event = 0; event < result->events.count; event++) {
        const struct result_cell *cell = &row->cells[event];
        bool is_explained = event < plan->events.count && plan->events.items[event].unavailable;
        is_explained |= event == plan->events.count && plan->time_unavailable;

        if (cell->certainty != VALUE_MEASURED && cell->reason && !is_explained)
            all_fit &= blame(cause_for(causes, cell->certainty, cell->reason),
                             result->events.items[event].name, row);
    }
    return all_fit;
}

static void say_cause(const struct cause *cause)
{
    char *columns = join_names(&cause->columns), *regions = join_names(&cause->regions);
    bool is_one = cause->columns.count == 1;
    const char *estimate = is_one ? "an estimate" : "estimates";

    say_note("%s %s %s in %s: %s", columns, is_one ? "is" : "are",
             cause->certainty == VALUE_MISSING ? "n/a" : estimate, regions, cause->reason);
    free(regions);
    free(columns);
}

static uint64_t calls_that_ended(const struct result_row *row, enum call_ending ending)
{
    return ending == CALL_UNWOUND ? row->unwound : row->unfinished;
}

static void say_calls(const char *regions, uint64_t count, enum call_ending ending)
{
    say_note("%s: %" PRIu64 " %s %s (%s)", regions, count, count == 1 ? "call was" : "calls were",
             result_ending_name(ending),
             ending == CALL_UNWOUND ? "left by longjmp, an exception or a thread's end"
                                    : "cut short by exit, exec, a signal or detach");
}

/* A note for each region while they are few, and else one for all. */
static void say_endings(const struct result *result, enum call_ending ending)
{
    borrowed_texts regions = {0};
    uint64_t sum = 0;

    array_each (row, &result->regions) {
        if (calls_that_ended(row, ending))
            array_push(&regions, row->name);
        sum += calls_that_ended(row, ending);
    }
    if (regions.count > MOST_ROWS_SAID) {
        char *names = join_names(&regions);
        say_calls(names, sum, ending);
        free(names);
    } else {
        array_each (row, &result->regions)
            if (calls_that_ended(row, ending))
                say_calls(row->name, calls_that_ended(row, ending), ending);
    }
    array_free(&regions);
}

void count_table_say_notes(const struct result *result, const struct counter_plan *plan)
{
    cause_list causes = {0};
    borrowed_texts others = {0};

    say_endings(result, CALL_UNWOUND);
    say_endings(result, CALL_UNFINISHED);
    array_each (row, &result->regions)
        if (!row->is_missing && !find_causes(&causes, result, row, plan))
            array_push(&others, row->name);
    array_each (cause, &causes) {
        say_cause(cause);
        array_free(&cause->columns);
        array_free(&cause->regions);
    }
    if (others.count > 0) {
        char *names = join_names(&others);
        say_note("other causes make numbers estimates or n/a in %s: --json gives each", names);
        free(names);
    }
    array_free(&others);
    array_free(&causes);
}

void count_table_say_never_entered(const struct result *result)
{
    borrowed_texts idle = {0};

    array_each (row, &result->regions)
        if (!row->is_missing && row->calls == 0)
            array_push(&idle, row->name);
    if (idle.count > 0) {
        char *names = join_names(&idle);
        say_note("%s %s never entered%s", names, idle.count == 1 ? "was" : "were",
                 result->skipped_calls ? ", beyond the calls that --skip leaves out" : "");
        free(names);
    }
    array_free(&idle);
}
