/* Saved measurements: JSON results, the TSVs of `cycle` and summary CSVs, as fnstat wrote them or
 * as an editor or a spreadsheet left them. docs/reference/comparing.md lists what is taken. */
#pragma once

#include "compare/measurements.h"

/* Fills a zeroed set, which the caller frees whatever happens. The path "-" is standard input. */
bool measurements_load(const char *path, struct measurements *set, struct error *err);
/* Two files at once, each as by measurements_load. The first's error comes first. */
bool measurements_load_both(const char *const paths[2], struct measurements sets[2],
                            struct error *err);

/* Reads what result_write_json wrote, of any size, into a zeroed set. `name` is for messages. */
bool measurements_read_json(const char *name, char *text, struct measurements *set,
                            struct error *err);
