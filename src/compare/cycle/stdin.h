/* Standard input, the same for every run. A file is opened anew for each, and a pipe is stored
 * first. A pipe may also stay silent for good, as in CI; until it speaks, runs go ahead, and only
 * one that reads has to wait. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

struct input {
    int fd; /* what runs open anew */
    off_t offset;
    bool is_awaited; /* standard input is a stream that has not ended, and `fd` is its store */
    bool has_begun;
    int ended[2]; /* a pipe that closes when the stream ends */
    pid_t pipe_writer;
};

#define INPUT_CLOSED ((struct input){.fd = -1, .ended = {-1, -1}})

/* Close it whatever happens. */
bool input_open(struct input *input, struct error *err);
/* Stores some more. Call it when the stream is awaited and readable. */
bool input_read(struct input *input, struct error *err);
/* In a process forked for one run: a descriptor that closes on exec, or -1. It may start a child,
 * which ends with the caller or at input_close. */
int input_for_run(struct input *input, struct error *err);
void input_close(struct input *input);
