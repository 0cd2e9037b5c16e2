/* The round of a saved profile: how long a large one takes to load. */
#ifndef FNSTAT_BENCH_PROFILE_ROUNDS_H
#define FNSTAT_BENCH_PROFILE_ROUNDS_H

#include "row.h"

/* Beside gzip, which only unpacks the same data. The row's size is the number of samples, each with
 * four nodes of stack of its own. */
struct round profile_load_against_gzip(const struct row *row);

#endif
