/* A cycle under way. */
#ifndef FNSTAT_CYCLE_STATE_H
#define FNSTAT_CYCLE_STATE_H

#include "console.h"
#include "rows.h"
#include "runner.h"

/* It makes one round at a time, and one run of that. */
struct job {
    int cpu;
    struct round *round; /* NULL between rounds */
    struct runner runner;
    struct inbox inbox;
    uint64_t rests_until_ns;
};

struct cycle {
    const struct cycle_request *request;
    struct signals signals;
    struct input input;
    struct console console;
    struct output *tsv; /* or NULL */
    struct rows rows;
    ARRAY(struct job) jobs;
    uint64_t runs_started;

    bool is_stopping;
    struct error failure; /* the first */
};

/* The warm-up rounds, or those that count. Every run has ended when it returns. */
void cycle_make_rounds(struct cycle *cycle, bool is_warmup);

#endif
