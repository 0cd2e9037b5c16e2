/* Text that must fit a terminal: small tables, and wrapped paragraphs. */
#ifndef FNSTAT_OUTPUT_TABLES_SCREEN_H
#define FNSTAT_OUTPUT_TABLES_SCREEN_H

#include "table.h"

struct screen {
    FILE *out;
    size_t columns;
};

struct panel_cell {
    char *text;
    bool is_number;
};

/* Start with the first two members set. Cells are added row by row, the header's first. */
struct panel {
    size_t column_count;
    size_t elastic_column; /* which is shortened until the table fits */
    ARRAY(struct panel_cell) cells;
};

/* Both take over `text`, which may hold any bytes. */
void panel_add_text(struct panel *panel, char *text);
void panel_add_number(struct panel *panel, char *text);
void panel_add_time(struct panel *panel, uint64_t ns);
/* n/a if there is no whole. */
void panel_add_percent(struct panel *panel, uint64_t part, uint64_t whole);
/* How wide the elastic column may be. */
size_t panel_room(const struct panel *panel, const struct screen *screen);
/* Frees it too. */
void panel_write(struct panel *panel, const struct screen *screen);

/* A heading, after a blank line. */
void screen_heading(const struct screen *screen, const char *heading);
/* Lines after the first are indented as far as `lead` is wide. The text may hold any bytes. */
void screen_paragraph(const struct screen *screen, const char *lead, const char *format, ...)
    PRINTF_LIKE(3);

/* ---- The parts of a profile's summary ---- */

void summarise_metrics(const struct profile *profile, const struct screen *screen);
void summarise_threads(const struct profile *profile, const struct screen *screen);
void summarise_waits(const struct profile *profile, const struct screen *screen);

#endif
