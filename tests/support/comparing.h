/* Comparisons: in the test's own process, read back from their JSON, or by the executable. */
#pragma once

#include "compare/comparison.h"

#include <jansson.h>

/* Appends runs to the totals of one region and event. */
void add_runs(struct measurements *set, const char *region, const char *event, const double *values,
              size_t count);
/* The caller releases it. Fails the test if the options are refused. */
json_t *compared(const struct measurements *base, const struct measurements *changed,
                 const struct compare_options *options);

/* These fail the test unless it is there. `compared_text` gives "null" for null. */
json_t *compared_row(json_t *comparison, const char *region, const char *event);
const char *compared_text(json_t *object, const char *key);
double compared_number(json_t *object, const char *key);

/* Runs `fnstat diff`, which must end with that status and print the message on either stream. */
void assert_diff(const char *arguments, int status, const char *message);
void assert_near(double value, double expected, double tolerance);
