/* Where in an image's code one end of a range lies. */
#pragma once

#include "binary/region/parsed.h"
#include "binary/region/plan.h"

enum { RANK_OF_FIRST_ROW = 1, RANK_OF_CALL = INT32_MAX };

struct located_end {
    const struct range_end *typed;
    struct source_position position; /* of the line that is used */
    line_rows rows;                  /* where it begins; for an address, one row with no position */
    body_list calls;  /* sites inlined on its line: clang gives a line that only calls one no row */
    body_list outers; /* the bodies that hold these, once each; empty if it is not in this image */
    struct source_position last_before; /* if its line had no code, the last before it that has */
};

/* Fails if the end is in this image but no code is there. Free it in either case. For a line, it
 * fills `sites`, if that is empty, with every inline site in the image. */
bool end_locate(struct image *image, const struct range_end *typed, body_list *sites,
                struct located_end *out, struct error *err);
void end_free(struct located_end *end);
bool end_has_outer(const struct located_end *end, const struct body *outer);
void end_add_points(const struct located_end *end, const struct outer_function *outer,
                    bool is_start, range_points *points);

/* The body whose source text holds `position`: an inline site among `sites`, or else `outer`. */
const struct body *function_at(const struct outer_function *outer, const body_list *sites,
                               struct source_position position);
