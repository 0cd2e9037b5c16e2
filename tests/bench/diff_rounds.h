/* fnstat diff on two long files, beside awk adding up the same two. The row's size is the rows. */
#pragma once

#include "row.h"

/* A cycle's TSV, with its usual columns and one region. */
struct round diff_of_runs(const struct row *row);
/* A summary CSV, and a JSON result, with the events of --exact. */
struct round diff_of_regions(const struct row *row);
struct round diff_of_results(const struct row *row);
