/* The facts that a table carries: in columns, or in comments below its rows. */
#include "csv.h"

#include <stdlib.h>
#include <string.h>

static bool read_fact_column(const struct csv *csv, size_t column, enum fact fact,
                             struct measurements *set, struct error *err)
{
    const char *value = NULL;

    for (size_t row = 0; row < csv->lines.count; row++) {
        const char *cell = csv_restore_name(csv_cell(csv, row, column));

        if (csv_cell_is_missing(cell) ||
            (value && (same_name(cell, value) || fact == FACT_ARGUMENTS)))
            continue;
        if (value && fact_is_of_any_run(fact) && csv->has_runs) {
            if (!measurements_fact_holds(set, fact))
                measurements_set_fact(set, fact, cell);
            continue;
        }
        if (value)
            return input_file_fail(csv->file, csv->lines.items[row], err,
                                   "%s changes from %.200s to %.200s; these are not %s",
                                   fact_name(fact), value, cell,
                                   csv->has_runs ? "runs of one cycle" : "rows of one run");
        value = cell;
        measurements_set_fact(set, fact, value);
    }
    return true;
}

/* As in "#exit_status=134". */
static void read_fact_comment(const char *comment, struct measurements *set)
{
    const char *equals = strchr(comment, '=');
    char *name = equals ? text_copy_part(comment + 1, (size_t)(equals - comment) - 1) : NULL;

    if (name && fact_named(name) != FACTS)
        measurements_set_fact(set, fact_named(name), equals + 1);
    free(name);
}

bool csv_read_facts(const struct csv *csv, struct measurements *set, struct error *err)
{
    for (size_t column = 0; column < csv->header.count; column++) {
        enum fact fact = fact_named(csv->header.items[column]);

        if (fact != FACTS && !read_fact_column(csv, column, fact, set, err))
            return false;
    }
    array_each (comment, &csv->comments)
        read_fact_comment(*comment, set);
    return true;
}
