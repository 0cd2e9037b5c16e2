/* One run of one command, and what it cost. */
#pragma once

#include "base/base.h"

struct trial {
    double wall_ns;
    double peak_kb;    /* the largest resident size among the command and its descendants */
    double written_kb; /* to any disk */
    char output[8192]; /* the start of standard output, then the end of standard error */
};

/* Runs words that single spaces separate, with no shell. fnstat and the workloads are found in
 * the build folder. Exits, saying why, if the command fails. */
void trial_run(struct trial *trial, const char *format, ...) PRINTF_LIKE(2);

/* The nanoseconds that the workload measured for itself. */
double trial_own_time(const struct trial *trial);
/* The number after `label` in the output. */
double trial_number_after(const struct trial *trial, const char *label);
/* The number that ends where `label` begins. */
double trial_number_before(const struct trial *trial, const char *label);

/* Runs `uftrace record` with these arguments, and removes its data. */
void trial_run_uftrace(struct trial *trial, const char *arguments);
bool trial_can_run(const char *program);
