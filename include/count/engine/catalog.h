/* The catalog: the run's rows, and each image's probes, worked out once. */
#ifndef FNSTAT_COUNT_ENGINE_CATALOG_H
#define FNSTAT_COUNT_ENGINE_CATALOG_H

#include "binary/region.h"

enum { CATALOG_MOST_ROWS = 1 << 19 };

struct row {
    char *name;
    char *doubt;   /* why `calls` is only an estimate, or NULL */
    size_t region; /* that asked for it */
    bool is_found;
    bool has_uncounted_inheritors; /* a call has started threads or processes, without --inherit */
    bool has_lasting_inheritors;   /* with it, some have outlived their call */
    uint64_t calls_with_inheritors;
    bool doubts_events; /* the doubt is about the events too */
    bool is_resumed;    /* a coroutine, whose resumptions do not say which call they belong to */
};

struct catalog {
    struct region *const *regions;
    size_t region_count;
    bool *is_found;                   /* for each region */
    ARRAY(struct row) rows;           /* indexed by the ledgers' regions */
    struct map rows_by_name, entries; /* private */
    const struct image *first_executable;
    bool has_flaw; /* a region is in some image but could not be planned there */
    struct error flaw;
};

/* With no regions, there is one row for the whole program. */
void catalog_init(struct catalog *catalog, struct region *const *regions, size_t count,
                  const char *whole_program);
/* Keeps the first of the faults that do not end a run, to be reported after its result. */
void catalog_note_flaw(struct catalog *catalog, const struct error *flaw);
void catalog_free(struct catalog *catalog);

#endif
