/* From a line or an address to the steps at which it begins. */
#include "ends.h"

#include "binary/region/inline/inlined.h"

#include <inttypes.h>
#include <stdlib.h>

bool end_has_outer(const struct located_end *end, const struct body *outer)
{
    array_each (known, &end->outers)
        if (*known == outer)
            return true;
    return false;
}

static void add_row(struct image *image, struct located_end *end, struct line_row row)
{
    const struct body *outer = image_body_at(image, row.address);

    if (!outer)
        return;
    array_push(&end->rows, row);
    if (!end_has_outer(end, outer))
        array_push(&end->outers, outer);
}

static bool check_instruction(struct image *image, const struct body *body, uint64_t address,
                              struct error *err)
{
    struct flow *flow = flow_of_body(image, body);
    uint32_t step = flow_step_at(flow, address), after = flow_step_from(flow, address);
    bool ok = true;

    if (!flow->is_sound)
        ok = error_set(err,
                       "0x%" PRIx64 " is in %s, which cannot be decoded for sure; measure "
                       "the whole function",
                       address, body->name);
    else if (step == FLOW_NO_STEP)
        ok = error_set(err,
                       "no instruction starts at 0x%" PRIx64 "; the one before, in %s, is at "
                       "0x%" PRIx64,
                       address, body->name,
                       flow->steps.items[after ? after - 1 : 0].instruction.address);
    else if (flow->steps.items[step].reach == FLOW_UNREACHED)
        ok = error_set(err,
                       "no path in %s leads to 0x%" PRIx64 ", so it is padding or data; "
                       "choose another address",
                       body->name, address);
    flow_free(flow);
    return ok;
}

static bool locate_address(struct image *image, struct located_end *end, struct error *err)
{
    uint64_t address = end->typed->number;

    add_row(image, end, (struct line_row){.address = address, .is_statement = true});
    if (!end->outers.count)
        return error_set(err,
                         "no instruction of any function in %s starts at 0x%" PRIx64
                         "; give addresses as objdump -d shows them",
                         text_file_name(image_facts(image)->path), address);
    return check_instruction(image, end->outers.items[0], address, err);
}

static void find_sites(struct image *image, body_list *sites)
{
    body_list all = image_find(image, &(struct image_query){"*", .match = MATCH_GLOB});

    array_each (body, &all)
        if ((*body)->kind == BODY_INLINE)
            array_push(sites, *body);
    array_free(&all);
}

static void find_calls(const line_rows *rows, const body_list *sites, body_list *calls)
{
    ARRAY(const char *) files = {0};

    array_each (row, rows) {
        bool is_known = false;
        array_each (file, &files)
            is_known |= same_file(*file, row->position.file);
        if (!is_known)
            array_push(&files, row->position.file);
    }
    array_each (site, sites)
        array_each (file, &files)
            if ((*site)->ranges.count && same_file(*file, (*site)->called_from.file))
                array_push(calls, *site);
    array_free(&files);
}

static bool is_nearer(const struct located_end *end, struct source_position position)
{
    return position.line >= end->typed->number &&
           (!end->position.line || position.line < end->position.line);
}

/* The first line from the typed one on that has code. The linker may have dropped some rows'. */
static void choose_line(struct image *image, struct located_end *end, const line_rows *rows,
                        const body_list *calls)
{
    array_each (row, rows)
        if (is_nearer(end, row->position) && image_body_at(image, row->address))
            end->position = row->position;
    array_each (call, calls)
        if (is_nearer(end, (*call)->called_from))
            end->position = (*call)->called_from;
    array_each (row, rows)
        if (end->position.line != end->typed->number && row->position.line < end->typed->number &&
            row->position.line > end->last_before.line)
            end->last_before = row->position;
}

/* A copy may have lost the marks of its statements, though others have theirs. */
static void add_rows_of_unmarked_outers(struct image *image, struct located_end *end,
                                        const line_rows *rows)
{
    size_t marked = end->outers.count;

    array_each (row, rows) {
        const struct body *outer =
            row->position.line == end->position.line ? image_body_at(image, row->address) : NULL;
        bool is_marked = false;
        for (size_t i = 0; i < marked; i++)
            is_marked |= end->outers.items[i] == outer;
        if (outer && !is_marked)
            add_row(image, end, *row);
    }
}

static void take_line(struct image *image, struct located_end *end, const line_rows *rows,
                      const body_list *calls)
{
    unsigned line = end->position.line;
    bool has_statement = false;

    array_each (row, rows)
        has_statement |= row->position.line == line && row->is_statement;
    array_each (row, rows)
        if (row->position.line == line && (row->is_statement || !has_statement))
            add_row(image, end, *row);
    add_rows_of_unmarked_outers(image, end, rows);
    array_each (call, calls) {
        if ((*call)->called_from.line != line || ((*call)->entry && has_statement))
            continue;
        array_push(&end->calls, *call);
        if (!end_has_outer(end, (*call)->outer))
            array_push(&end->outers, (*call)->outer);
    }
    array_each (row, &end->rows)
        if (!same_file(row->position.file, end->position.file))
            say_note("%s is both %s and %s; give more of its path to mean only one",
                     end->typed->file, end->position.file, row->position.file);
}

static bool locate_line(struct image *image, body_list *sites, struct located_end *end,
                        struct error *err)
{
    line_rows rows = {0};
    body_list calls = {0};
    bool ok = true;

    image_rows_of_file(image, end->typed->file, &rows);
    if (rows.count && !sites->count)
        find_sites(image, sites);
    find_calls(&rows, sites, &calls);
    choose_line(image, end, &rows, &calls);
    if (end->position.line)
        take_line(image, end, &rows, &calls);
    else if (end->last_before.line)
        ok = error_set(err, "%s has no code at or after line %" PRIu64 "; its last is on line %u",
                       end->typed->file, end->typed->number, end->last_before.line);
    array_free(&rows);
    array_free(&calls);
    return ok;
}

bool end_locate(struct image *image, const struct range_end *typed, body_list *sites,
                struct located_end *out, struct error *err)
{
    *out = (struct located_end){.typed = typed};
    return typed->file ? locate_line(image, sites, out, err) : locate_address(image, out, err);
}

void end_free(struct located_end *end)
{
    array_free(&end->rows);
    array_free(&end->calls);
    array_free(&end->outers);
}

static void add_call_points(const struct outer_function *outer, const struct body *site,
                            bool is_start, range_points *points)
{
    const struct flow *flow = outer->flow;
    body_list sites = {.items = &site, .count = 1};
    struct inlined inlined;

    inlined_open(&inlined, outer, &sites, false);
    for (uint32_t step = 0; step < flow->steps.count; step++) {
        bool begins = step == flow->entry && inlined.starts[flow->edges.count];
        flow_each_in (edge, flow, step)
            begins |= inlined.starts[edge_index(flow, edge)] != 0;
        if (begins)
            array_push(points, (struct range_point){step, RANK_OF_CALL, is_start});
    }
    inlined_close(&inlined);
}

/* An optimising gcc gives each statement a row of its own, beside those of the instructions. */
static bool has_statement_marks(const struct outer_function *outer)
{
    for (uint32_t step = 0; step < outer->flow->steps.count; step++)
        if (step != outer->flow->entry && outer->first_row[step + 1] > outer->first_row[step] + 1)
            return true;
    return false;
}

/* The first that control comes to from `step`, if it passes no branch. */
static struct range_point *point_straight_after(const struct flow *flow, uint32_t step,
                                                bool is_start, const range_points *points)
{
    enum { MOST_STEPS = 64 };

    for (int i = 0; i < MOST_STEPS && flow->first_out[step] < flow->first_out[step + 1]; i++) {
        enum instruction_kind kind = flow->steps.items[step].instruction.kind;
        if (kind == INSN_BRANCH || kind == INSN_JUMP_INDIRECT)
            break;
        step = flow->edges.items[flow->first_out[step]].to;
        array_each (point, points)
            if (point->step == step && point->is_start == is_start)
                return point;
    }
    return NULL;
}

/* A line has begun by the time that it makes a call. But gcc's mark may come after that, as with
 * `do ... while (0)`, and other compilers may give the line a row on only one path to it. */
static void add_points_for_calls(const struct located_end *end, const struct outer_function *outer,
                                 bool is_start, range_points *points)
{
    const struct flow *flow = outer->flow;
    const struct flow_step *steps = flow->steps.items;
    bool *begins = steps_new(flow), *too_soon = steps_new(flow);
    bool is_marked = has_statement_marks(outer);

    array_each (point, points)
        begins[point->step] |= point->is_start == is_start;
    too_soon[flow->entry] = !begins[flow->entry];
    steps_spread(flow, too_soon, FORWARDS, begins, NULL);
    for (uint32_t step = 0; step < flow->steps.count; step++) {
        if (!too_soon[step] || steps[step].effect != EFFECT_CALLS_OUT || steps[step].returns ||
            !same_line(outer_position(outer, step), end->position))
            continue;
        struct range_point *next = point_straight_after(flow, step, is_start, points);
        struct range_point point = {step, RANK_OF_CALL, is_start};
        if (next && flow_dominates(flow, step, next->step))
            *next = point;
        else if (next || !is_marked)
            array_push(points, point);
        /* The line's later calls in this block come after that. */
        for (uint32_t at = step; at < flow->steps.count && steps[at].block == steps[step].block;
             at++)
            too_soon[at] = false;
    }
    free(begins);
    free(too_soon);
}

void end_add_points(const struct located_end *end, const struct outer_function *outer,
                    bool is_start, range_points *points)
{
    array_each (wanted, &end->rows) {
        uint32_t step = flow_step_at(outer->flow, wanted->address), rank = RANK_OF_FIRST_ROW;
        if (step == FLOW_NO_STEP)
            continue;
        if (!end->typed->file)
            array_push(points, (struct range_point){step, is_start ? UINT32_MAX : 0, is_start});
        outer_each_row (row, outer, step) {
            if (row->is_statement == wanted->is_statement &&
                same_position(row->position, wanted->position))
                array_push(points, (struct range_point){step, rank, is_start});
            rank++;
        }
    }
    array_each (call, &end->calls)
        if ((*call)->outer == outer->body)
            add_call_points(outer, *call, is_start, points);
    if (end->typed->file)
        add_points_for_calls(end, outer, is_start, points);
}

static bool may_hold(const struct body *body, struct source_position position)
{
    return same_file(body->declared.file, position.file) && body->declared.line <= position.line;
}

static bool has_instruction_on_line(const struct outer_function *outer, const struct body *body,
                                    struct source_position position)
{
    array_each (range, &body->ranges) {
        uint32_t end = flow_step_from(outer->flow, range->end);
        for (uint32_t step = flow_step_from(outer->flow, range->start); step < end; step++) {
            struct source_position at = image_position_within(
                outer->image, body, outer->flow->steps.items[step].instruction.address);
            if (at.line >= position.line && same_file(at.file, position.file))
                return true;
        }
    }
    return false;
}

/* Whether another function's text may hold both the site's and `position`. A lambda need not be
 * inlined within the function that it is written in. */
static bool may_be_nested(const struct outer_function *outer, const struct body *site,
                          struct source_position position)
{
    for (const struct body *around = site->parent; around; around = around->parent)
        if (may_hold(around, position) && around->declared.line < site->declared.line)
            return true;
    for (uint32_t step = 0; step < outer->flow->steps.count; step++) {
        const struct body *other =
            same_line(outer_position(outer, step), position) ? innermost_at(outer, step) : NULL;
        if (other && may_hold(other, position) && other->declared.line < site->declared.line &&
            text_starts_with(site->name, other->name))
            return true;
    }
    return false;
}

/* Go and the leanest debug data do not say where an inlined function is declared. */
static const struct body *undeclared_site_at(const struct outer_function *outer,
                                             const body_list *sites,
                                             struct source_position position)
{
    array_each (site, sites)
        if ((*site)->outer == outer->body && same_line((*site)->called_from, position))
            return (*site)->parent->declared.file ? NULL : (*site)->parent;
    for (uint32_t step = 0; step < outer->flow->steps.count; step++)
        if (same_line(outer_position(outer, step), position))
            return innermost_at(outer, step)->declared.file ? NULL : innermost_at(outer, step);
    return NULL;
}

/* DWARF has no end for a function's text. It is the last to be declared before the line, unless
 * that is a lambda or nested function whose code all comes before it. */
const struct body *function_at(const struct outer_function *outer, const body_list *sites,
                               struct source_position position)
{
    const struct body *best = undeclared_site_at(outer, sites, position);
    if (best)
        return best;

    best = outer->body;
    array_each (at, sites) {
        const struct body *site = *at;
        if (site->outer != outer->body || !may_hold(site, position) ||
            (may_hold(best, position) && best->declared.line >= site->declared.line))
            continue;
        if (!may_be_nested(outer, site, position) || has_instruction_on_line(outer, site, position))
            best = site;
    }
    return best;
}
