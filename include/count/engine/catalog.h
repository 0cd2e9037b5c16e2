/* The catalog: the run's rows, and each image's probes, worked out once. */
#pragma once

#include "count/engine/site.h"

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

/* Plans and places belong to the catalog; their rows are the catalog's. */

/* NULL if the region is not in the module. */
const struct region_plan *catalog_plan(struct catalog *catalog, const struct module *module,
                                       size_t region, const struct space *space);
/* The probes of an ifunc's implementation. */
const struct region_plan *catalog_plan_function(struct catalog *catalog,
                                                const struct module *module, uint64_t address,
                                                uint32_t row);
/* Those of `hooks`, a set of bits that is the same throughout a run. */
const hook_places *catalog_hooks(struct catalog *catalog, const struct module *module,
                                 unsigned hooks);
