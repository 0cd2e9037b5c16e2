/* What the parts of a profile's summary share: tables and paragraphs that fit the terminal. */
#pragma once

#include "base/table.h"
#include "output/wording.h"

struct screen {
    FILE *out;
    size_t columns;
};

struct table screen_table(const struct screen *screen, size_t elastic_column);
void screen_add_time(struct table *table, uint64_t ns);
/* n/a if there is no whole. */
void screen_add_percent(struct table *table, uint64_t part, uint64_t whole);

/* A heading, after a blank line. */
void screen_heading(const struct screen *screen, const char *heading);
/* Lines after the first are indented as far as `lead` is wide. The text may hold any bytes. */
void screen_paragraph(const struct screen *screen, const char *lead, const char *format, ...)
    PRINTF_LIKE(3);

/* Something that is missing or only estimated. */
struct gap {
    const char *title, *cause;
    enum certainty certainty;
};
typedef ARRAY(struct gap) gap_list;

/* A paragraph for each cause, with the titles that share it. Frees the list. */
void screen_explain_gaps(const struct screen *screen, gap_list *gaps, size_t most_named);

/* ---- The parts of a profile's summary ---- */

void summarise_metrics(const struct profile *profile, const struct screen *screen);
void summarise_threads(const struct profile *profile, const struct screen *screen);
void summarise_waits(const struct profile *profile, const struct screen *screen);
