/* The rows about large programs, and about what each process, library or hook costs. */
#pragma once

#include "row.h"

/* The row's size against a tenth of it. */
struct round tree_growth(const struct row *row);
struct round glob_growth(const struct row *row);
struct round dlopen_growth(const struct row *row);
struct round thread_growth(const struct row *row);

/* Likewise, for the memory of --all. */
struct round table_memory(const struct row *row);
struct round csv_memory(const struct row *row);
struct round json_memory(const struct row *row);
struct round live_forks_memory(const struct row *row);

struct round fork_against_native(const struct row *row);
struct round exec_against_native(const struct row *row);
struct round mask_against_native(const struct row *row);
struct round memcpy_against_plain_call(const struct row *row);
