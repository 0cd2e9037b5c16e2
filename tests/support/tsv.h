/* Reading a cycle's TSV. */
#pragma once

#include "support.h"

/* The cells under a header, with a blank between them. Fails the test if there is no such column,
 * or a row has more or fewer cells than the header. */
const char *tsv_column(const char *tsv, const char *name);
/* Builds ./work from tests/programs/cycle/work.c. A cmocka group setup. */
int build_cycle_work(void **state);
