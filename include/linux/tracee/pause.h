/* Pausing a whole process for a moment, for a caller that traces nothing else. */
#pragma once

#include "linux/tracee.h"

struct paused_thread {
    struct tracee tracee; /* loaded */
    pid_t pid;
    int signal; /* that it gets when it is released, or 0 */
};

typedef ARRAY(struct paused_thread) paused_threads;

/* Appends its threads, those of relatives that share its memory, and any child that it forks
 * meanwhile. Release them whatever happens. After a failure, a thread that has not paused stays
 * traced until the caller ends. */
bool tracee_pause_process(pid_t pid, paused_threads *paused, struct error *err);
void tracee_release_process(paused_threads *paused);
