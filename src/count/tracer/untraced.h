/* Counting a whole program, which needs no ptrace. */
#ifndef FNSTAT_MONITOR_UNTRACED_H
#define FNSTAT_MONITOR_UNTRACED_H

#include "tally.h"

enum monitor_outcome run_untraced(struct tally *tally, struct error *err);

#endif
