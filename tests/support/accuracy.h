/* Measuring random programs whose right counts are known; docs/internals/accuracy.md has the
 * method. */
#pragma once

#include "measure.h"

struct build {
    const char *language; /* c, cpp, rs or go */
    const char *compiler;
    const char *flags; /* as the shell takes them; PGO may come first */
};

struct score {
    unsigned rows;   /* that have a number */
    unsigned absent; /* regions of which the build has no trace, and fnstat says so */
    unsigned marked, marked_and_wrong;
    unsigned wrong_calls, wrong_events; /* and not marked */
};

/* The program's own functions and ranges, and those of C++'s standard library. */
struct scores {
    struct score own, library;
};

/* Builds the program of `seed`, measures it under $ENGINE and adds the outcome. Each count that is
 * wrong and not marked is printed. */
void score_program(struct scores *scores, struct build build, unsigned seed);
/* NULL if the result's `regions` have none of that name. */
json_t *row_named(json_t *rows, const char *name);
void score_add(struct score *sum, struct score more);
/* Prints the scores, and fails the test if any count was wrong and not marked. */
void assert_right_or_marked(struct scores scores);
