/* What the files that turn code into probes share. */
#pragma once

#include "arch/idioms.h"
#include "binary/region.h"

/* An out-of-line body, studied for the inline sites and ranges that lie in it. */
struct outer_function {
    struct image *image;
    const struct body *body;
    struct flow *flow;
    line_rows rows;
    uint32_t *first_row; /* by step, and one more: the first row that is not before it */
    bool is_optimised;   /* if not, each piece of the source has one copy, and they are in order */
};

/* False if the body's instructions are not known for sure. Release it in either case. */
bool outer_study(struct outer_function *outer, struct image *image, const struct body *body);
void outer_release(struct outer_function *outer);
/* The source of a step's own instruction; line 0 if it has none. */
struct source_position outer_position(const struct outer_function *outer, uint32_t step);

/* The rows that lie at a step's address, in the table's order. */
#define outer_each_row(row, outer, step)                                                           \
    for (const struct line_row *(row) = (outer)->rows.items + (outer)->first_row[step];            \
         (row) < (outer)->rows.items + (outer)->first_row[(step) + 1]; (row)++)

bool same_file(const char *a, const char *b);
bool same_position(struct source_position a, struct source_position b);

/* ---- Sets of steps ---- One bool for each. */

enum direction { FORWARDS, BACKWARDS };

bool *steps_new(const struct flow *flow) __attribute__((returns_nonnull));
/* Adds to `set` every step that it leads to, or that leads to it. It enters no step of `walls` and
 * crosses no edge whose number in `gates` is not 0. Either may be NULL. */
void steps_spread(const struct flow *flow, bool *set, enum direction direction, const bool *walls,
                  const uint8_t *gates);

static inline size_t edge_index(const struct flow *flow, const struct flow_edge *edge)
{
    return (size_t)(edge - flow->edges.items);
}

/* ---- Rows and pieces ---- */

uint32_t plan_add_row(struct region_plan *plan, const char *name);
/* Says why a row's calls, or its events too, are only estimates. A row keeps its first doubt, but
 * that one of the events replaces one of the calls alone. */
void plan_add_doubt(struct region_plan *plan, uint32_t index, bool is_of_events, const char *format,
                    ...) PRINTF_LIKE(4);
#define plan_doubt(plan, row, ...) plan_add_doubt(plan, row, false, __VA_ARGS__)
#define plan_doubt_events(plan, row, ...) plan_add_doubt(plan, row, true, __VA_ARGS__)
void plan_doubt_undecoded(struct region_plan *plan, uint32_t row, const struct body *outer);

/* The probes of one body, range or inlined function in one flow, while they are being added. */
struct piece {
    struct region_plan *plan;
    struct flow *flow;
    uint32_t row, number;
    uint32_t nesting; /* of the probes that are added next */
    size_t first_probe;
    bool is_lost; /* some probe could not be given a frame address */
};

struct piece piece_begin(struct region_plan *plan, uint32_t row, struct flow *flow);
/* Takes a lost piece's probes back, and says so. */
void piece_end(struct piece *piece, const struct body *outer);
/* Returns the probe, which is valid until the next is added. */
struct probe *piece_put(struct piece *piece, uint64_t address, enum probe_moment moment,
                        enum probe_op op, struct value_location frame);
void piece_put_before(struct piece *piece, uint32_t step, enum probe_op op);
/* Only for an edge that edge_has_own_probe. */
void piece_put_on_edge(struct piece *piece, const struct flow_edge *edge, enum probe_op op);
/* Catches the activation's end, if it ends at `step`. Returns false if it may end there unseen. */
bool piece_put_exit(struct piece *piece, uint32_t step);
/* The same for every step of `open`, with the return address watched if that is not enough. */
void piece_put_exits(struct piece *piece, const bool *open);

/* Whether a probe at the edge's source can tell that this edge is the one taken. */
bool edge_has_own_probe(const struct flow *flow, const struct flow_edge *edge);
/* For an action that may go on either end of an edge, but that not every edge into the destination
 * needs: whether it will stop the program less often at the source. */
bool edge_is_cheaper_at_source(const struct flow *flow, const struct flow_edge *edge);

/* ---- The kinds of piece ---- */

extern const struct value_location popped_frame;

void plan_body(struct image *image, const struct body *body, uint32_t row,
               struct region_plan *plan);
/* As plan_body, but it is entered only by its own calls. */
void plan_shared_body(struct image *image, const struct shared_body *shared, uint32_t row,
                      struct region_plan *plan);
/* `sites` are all in `outer`, and all of one function; `parts` are its .part bodies. */
void plan_inlined(const struct outer_function *outer, const body_list *sites,
                  const body_list *parts, uint32_t row, struct region_plan *plan);

/* ---- recursion.c ---- */

void doubt_recursion_of_body(struct region_plan *plan, uint32_t row, struct image *image,
                             const struct body *body);
void doubt_recursion_of_sites(struct region_plan *plan, uint32_t row,
                              const struct outer_function *outer, const body_list *sites);

/* ---- coroutine.c ---- */

/* From all the bodies of a row, before any is planned. */
void coroutine_choose_counting(struct region_plan *plan, uint32_t index, const body_list *bodies);
bool coroutine_leaves_out(const struct region_row *row, const struct body *body);
/* Whether a coroutine that has suspended itself resumes another at this step. */
bool coroutine_transfers_at(struct image *image, const struct body *body, struct flow *flow,
                            uint32_t step);
void coroutine_count_first_poll(struct region_plan *plan, uint32_t row, struct flow *flow,
                                const struct body *body);
/* As plan_inlined, for resumptions. */
void coroutine_plan_inlined(const struct outer_function *outer, const body_list *sites,
                            uint32_t row, struct region_plan *plan);

/* ---- Ranges ---- */

/* A line or an address, at one of the steps where it begins. */
struct range_point {
    uint32_t step;
    uint32_t rank; /* orders the points at one step */
    bool is_start;
};
typedef ARRAY(struct range_point) range_points;

/* `sites` are those of the inlined function that the range lies in, if it does. With `is_literal`,
 * every point is meant as it stands. */
void plan_range(const struct outer_function *outer, const range_points *points,
                const body_list *sites, bool is_literal, uint32_t row, struct region_plan *plan);
