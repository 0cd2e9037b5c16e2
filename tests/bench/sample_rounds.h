/* Sampling's rounds: a CPython run of about two seconds, alone, under fnstat and under perf. */
#pragma once

#include "row.h"

struct round sampled_against_native(const struct row *row);
struct round sampled_against_perf(const struct row *row);
/* The samples that do not reach Py_BytesMain, and all of them. */
struct round broken_stacks(const struct row *row);
struct round bytes_against_perf(const struct row *row);
