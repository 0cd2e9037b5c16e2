/* The table that ends a cycle: a line for each column that has numbers, in the TSV's own units. */
#pragma once

#include "compare/cycle.h"

void cycle_write_summary(const struct cycle_summary *summary, FILE *out);
