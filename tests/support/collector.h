/* Holding the sampler's main thread still, as if it were reading debug data. */
#pragma once

#include "process.h"

/* The command that `fnstat` runs must say "worker=$PPID begun". Returns that id. */
pid_t collector_hold(struct process *fnstat);
void collector_release(pid_t collector);
