/* When a thread fell asleep. The scheduler knows, but only until the thread next runs. */
#pragma once

#include "linux/proc.h"

struct sleep {
    uint64_t seen_ns; /* 0 if none has been */
    uint64_t switches, cpu_time_ns;
    uint64_t last_ran_ns; /* by that CPU's scheduler clock; 0 if the kernel does not tell */
    int cpu;
};

/* Brings `sleep` up to date. False if the thread is in no new sleep. */
bool sleep_note(struct sleep *sleep, pid_t tid);
/* For a thread that has just been woken and has stopped: when that sleep began, or a later time.
 * 0 if it is not the sleep that was noted. */
uint64_t sleep_began_ns(const struct sleep *sleep, pid_t tid);
