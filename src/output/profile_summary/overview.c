/* The overview of a profile's summary. Metrics that are missing take a line for each cause. */
#include "screen.h"

#include <stdlib.h>
#include <string.h>

enum { TITLE_WIDTH = 19, VALUE_WIDTH = 9, GAP = 4, CELL_WIDTH = TITLE_WIDTH + VALUE_WIDTH + GAP };
enum { MOST_NAMED = 4 };

struct grid {
    const struct screen *screen;
    const char *group; /* each starts a row */
    size_t in_row;
};

static void end_row(struct grid *grid)
{
    if (grid->in_row > 0)
        fputc('\n', grid->screen->out);
    grid->in_row = 0;
}

static void put_cell(struct grid *grid, const char *group, const char *title, const char *mark,
                     const char *value)
{
    int spare = TITLE_WIDTH + VALUE_WIDTH - (int)(strlen(title) + strlen(mark) + text_width(value));

    if (strcmp(group, grid->group) != 0 || (grid->in_row + 1) * CELL_WIDTH > grid->screen->columns)
        end_row(grid);
    fprintf(grid->screen->out, "%*s%s%*s%s%s", grid->in_row ? GAP : 2, "", title,
            spare > 0 ? spare : 1, "", mark, value);
    grid->group = group;
    grid->in_row++;
}

static char *bytes_text(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    double size = (double)bytes / 1024;
    size_t unit = 0;

    for (; size >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1024;
    return text_format("%.*f %s", size < 99.95 ? 1 : 0, size, units[unit]);
}

static void write_grid(const struct profile *profile, const metric_values *values,
                       const struct screen *screen)
{
    struct grid grid = {screen, .group = ""};

    array_each (value, values) {
        if (value->certainty == VALUE_MISSING)
            continue;
        char *text = metric_format(value);
        put_cell(&grid, value->metric->group, value->metric->title,
                 value->certainty == VALUE_ESTIMATED ? "~" : "", text);
        free(text);
    }
    if (profile->peak_resident_bytes) {
        char *text = bytes_text(profile->peak_resident_bytes);
        put_cell(&grid, grid.group, "Peak memory", "", text);
        free(text);
    }
    end_row(&grid);
}

static const char *cause_of(const struct metric_value *value)
{
    return value->lacks_cause ? "not counted" : value->reason;
}

void summarise_metrics(const struct profile *profile, const struct screen *screen)
{
    metric_values values = {0};
    gap_list gaps = {0};

    metric_compute_all(&profile->counts, &values);
    screen_heading(screen, profile->regions.count ? "Overview (whole program)" : "Overview");
    write_grid(profile, &values, screen);
    array_each (value, &values)
        if (value->certainty != VALUE_MEASURED)
            array_push(&gaps, {value->metric->title, cause_of(value), value->certainty});
    screen_explain_gaps(screen, &gaps, MOST_NAMED);
    array_free(&values);
}
