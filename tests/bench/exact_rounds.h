/* The exact engine's rounds: real programs beside callgrind and alone, short calls, and memory. */
#pragma once

#include "row.h"

enum { JOB_LUA, JOB_SQLITE, JOB_ZSTD, JOB_COUNT };

/* The row's size is the job. */
struct round exact_against_callgrind(const struct row *row);
/* Geometric means over all the jobs. */
struct round exact_against_native(const struct row *row);

/* The row's size is the number of calls. */
struct round exact_short_calls(const struct row *row);
struct round exact_long_run_against_short(const struct row *row);
