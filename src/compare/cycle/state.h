/* A cycle under way. */
#pragma once

#include "progress.h"
#include "rows.h"
#include "runner.h"

/* It makes one round at a time, and one run of that. */
struct job {
    int cpu;
    struct round *round; /* NULL between rounds */
    struct runner runner;
    uint32_t run; /* no two runs have the same number */
    uint64_t rests_until_ns;
};

enum pinning {
    PINNING_AS_ASKED, /* each job's `cpu` holds, whatever the program does */
    PINNING_UNDECIDED,
    PINNING_SERIAL,
    PINNING_PARALLEL,
};

struct cycle {
    const struct cycle_request *request;
    struct signals signals;
    struct input input;
    struct progress progress;
    struct output *tsv; /* or NULL */
    struct rows rows;
    ARRAY(struct job) jobs;
    enum pinning pinning;
    uint32_t runs_started;

    bool is_stopping;
    struct error failure; /* the first */
};

bool pinning_make_jobs(struct cycle *cycle, struct error *err);
/* For a job that is between rounds: whether it may start one now, and on which CPU. */
bool pinning_lets_start(const struct cycle *cycle, const struct job *job);
int pinning_cpu(const struct cycle *cycle, const struct job *job);
void pinning_learn(struct cycle *cycle, const struct round *round);

/* The warm-up rounds, or those that count. Every run has ended when it returns. */
void cycle_make_rounds(struct cycle *cycle, bool is_warmup);
