/* A row of `make bench`: what to measure, against what, and its target. */
#pragma once

#include "trial.h"

struct round {
    double measured, baseline;
};

enum judgement { BY_RATIO, BY_DIFFERENCE, BY_PERCENT_OFF, BY_VALUE, BY_SHARE };

struct row {
    const char *name, *engine;
    struct round (*run)(const struct row *row);
    long size; /* what it means is up to `run` */
    int rounds;
    bool on_one_processor;
    const char *needs; /* programs, separated by spaces, or NULL */
    const char *unit;
    enum judgement judgement;
    double at_most;
};
