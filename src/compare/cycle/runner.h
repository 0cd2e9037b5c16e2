/* A runner: the process that sees one run through. It has a session of its own, so no signal from
 * the terminal can spoil a measurement, and it ends the run if fnstat is killed. */
#pragma once

#include "measured_run.h"
#include "signals.h"
#include "stdin.h"

enum { NO_CPU = -1 };

struct run_order {
    const struct cycle_request *request;
    enum side side;
    int cpu;
    struct input *input;
    const struct signals *signals;
};

struct runner {
    pid_t pid;    /* 0 when there is none */
    int messages; /* fnstat's own, from say_to_pipe; the pipe closes when the run is over */
    int output;   /* a file with the end of what the program wrote */
    int result;   /* a file for measured_run_load */
};

bool runner_start(struct runner *runner, const struct run_order *order, struct error *err);
/* The program gets the signal, and is killed if it has not ended soon after. */
void runner_cancel(const struct runner *runner, int signal);
/* Waits for the runner, and fills a zeroed run. */
void runner_finish(struct runner *runner, struct measured_run *run);
/* The last lines, made printable and indented. */
void runner_show_output(const struct runner *runner, FILE *out);
/* After runner_finish. */
void runner_close(struct runner *runner);
