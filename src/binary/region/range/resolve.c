/* A range: whether its ends lie in one function or in two, and its pieces in each body. */
#include "ends.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct resolution {
    struct image *image;
    struct region_plan *plan;
    struct located_end start, end;
    body_list sites; /* every inline site in the image */
    uint32_t row;
};

static bool is_by_lines(const struct resolution *range)
{
    return range->start.typed->file && range->end.typed->file;
}

static bool same_function(const struct body *a, const struct body *b)
{
    return a == b || same_position(a->declared, b->declared) ||
           ((!a->declared.file || !b->declared.file) && strcmp(a->name, b->name) == 0);
}

/* Whether, in some body that holds the start, `position` is in the same function's text. */
static bool is_in_starts_function(const struct resolution *range, struct source_position position,
                                  bool must_hold_end)
{
    bool found = false;

    array_each (body, &range->start.outers) {
        struct outer_function outer;
        if (found || (must_hold_end && !end_has_outer(&range->end, *body)))
            continue;
        if (!is_by_lines(range))
            return true;
        if (outer_study(&outer, range->image, *body))
            found = same_function(function_at(&outer, &range->sites, range->start.position),
                                  function_at(&outer, &range->sites, position));
        outer_release(&outer);
    }
    return found;
}

/* The end is a closing brace with no code, or the line after it: the next code is another
 * function's, which is not what was meant. */
static bool ends_with_function(const struct resolution *range)
{
    struct source_position last = range->end.last_before, start = range->start.position;

    if (!is_by_lines(range) || !same_file(last.file, start.file) || last.line < start.line)
        return false;
    array_each (body, &range->start.outers) {
        bool has_last = false;
        line_rows rows = {0};
        image_rows_in(range->image, *body, &rows);
        array_each (row, &rows)
            has_last |= same_position(row->position, last);
        array_free(&rows);
        if (has_last)
            return is_in_starts_function(range, last, false);
    }
    return false;
}

static bool is_within(const struct resolution *range, struct source_position position)
{
    return same_file(position.file, range->start.position.file) &&
           position.line >= range->start.position.line && position.line < range->end.position.line;
}

/* Without gcc's marks, a line begins wherever one of its instructions was scheduled. This finds a
 * point that is only some arithmetic, moved up among the lines that come before its own. */
static bool is_early(const struct resolution *range, const struct outer_function *outer,
                     const struct range_point *point)
{
    const struct flow_step *steps = outer->flow->steps.items;
    struct source_position own = outer_position(outer, point->step);

    if (point->rank != RANK_OF_FIRST_ROW ||
        outer->first_row[point->step + 1] != outer->first_row[point->step] + 1)
        return false;
    for (uint32_t step = point->step; step < outer->flow->steps.count; step++) {
        struct source_position at = outer_position(outer, step);
        if (steps[step].block != steps[point->step].block)
            return false;
        if (at.line != own.line && at.line != 0 && same_file(at.file, own.file))
            return point->is_start ? at.line < own.line : is_within(range, at);
        if (steps[step].effect != EFFECT_REGISTERS_ONLY ||
            steps[step].instruction.kind != INSN_PLAIN)
            return false;
    }
    return false;
}

/* Drops each early point that another of its line follows in every run. */
static void drop_early_points(const struct resolution *range, const struct outer_function *outer,
                              range_points *points)
{
    range_points kept = {0};

    array_each (point, points) {
        bool has_later = false;
        array_each (other, points)
            has_later |= other->is_start == point->is_start && other->step != point->step &&
                         flow_dominates(outer->flow, point->step, other->step);
        if (!has_later || !is_early(range, outer, point))
            array_push(&kept, *point);
    }
    array_free(points);
    *points = kept;
}

static void say_points(const struct resolution *range, const struct outer_function *outer,
                       const range_points *points)
{
    array_each (point, points)
        say_verbose("%s: %s at 0x%" PRIx64 " in %s", range->plan->rows.items[range->row].name,
                    point->is_start ? "starts" : "ends",
                    outer->flow->steps.items[point->step].instruction.address, outer->body->name);
}

static bool open_outer(const struct resolution *range, const struct body *body,
                       struct outer_function *outer)
{
    if (outer_study(outer, range->image, body))
        return true;
    plan_doubt_undecoded(range->plan, range->row, body);
    return false;
}

static void plan_in_outer(const struct resolution *range, const struct outer_function *outer,
                          bool has_end)
{
    const struct body *function = function_at(outer, &range->sites, range->start.position);
    range_points points = {0};
    body_list copies = {0};

    array_each (site, &range->sites)
        if ((*site)->outer == outer->body && !same_function(function, outer->body) &&
            same_function(*site, function))
            array_push(&copies, *site);
    end_add_points(&range->start, outer, true, &points);
    if (has_end)
        end_add_points(&range->end, outer, false, &points);
    if (is_by_lines(range))
        drop_early_points(range, outer, &points);
    say_points(range, outer, &points);
    plan_range(outer, &points, &copies, !is_by_lines(range), range->row, range->plan);
    array_free(&points);
    array_free(&copies);
}

static void plan_within_function(const struct resolution *range, bool has_end)
{
    array_each (body, &range->start.outers) {
        struct outer_function outer;
        if (open_outer(range, *body, &outer))
            plan_in_outer(range, &outer, has_end);
        outer_release(&outer);
    }
    array_each (body, &range->end.outers)
        if (has_end && (*body)->kind == BODY_PART && !end_has_outer(&range->start, *body))
            plan_doubt(range->plan, range->row,
                       "the compiler split %s between the range's ends, so it runs to the return",
                       (*body)->name);
}

/* A line that makes a call has another row after it, which is no new arrival at that line. */
static bool continues_line(const struct outer_function *outer, const range_points *points,
                           uint32_t step)
{
    const struct flow_step *steps = outer->flow->steps.items;

    array_each (other, points) {
        bool is_unbroken = other->step < step && steps[other->step].block == steps[step].block;
        for (uint32_t at = other->step; at < step && is_unbroken; at++)
            is_unbroken = outer_position(outer, at).line == outer_position(outer, step).line;
        if (is_unbroken && outer->first_row[step + 1] == outer->first_row[step] + 1)
            return true;
    }
    return false;
}

static void put_span_end(const struct resolution *range, struct piece *piece, bool is_start)
{
    const struct located_end *end = is_start ? &range->start : &range->end;

    array_each (body, &end->outers) {
        struct outer_function outer;
        range_points points = {0};
        if (open_outer(range, *body, &outer))
            end_add_points(end, &outer, is_start, &points);
        say_points(range, &outer, &points);
        array_each (point, &points) {
            struct value_location frame = popped_frame;
            if (continues_line(&outer, &points, point->step))
                continue;
            flow_frame(outer.flow, point->step, &frame);
            piece_put(piece, outer.flow->steps.items[point->step].instruction.address, PROBE_BEFORE,
                      is_start ? PROBE_OPEN_SPAN : PROBE_CLOSE_SPAN, frame);
        }
        array_free(&points);
        outer_release(&outer);
    }
}

static void say_if_moved(const struct located_end *end)
{
    if (end->typed->file && end->outers.count && end->position.line != end->typed->number)
        say_note("%s:%" PRIu64 " has no code, so line %u is used", end->typed->file,
                 end->typed->number, end->position.line);
}

static bool plan_ends(struct resolution *range, const struct region *region, struct error *err)
{
    struct source_position start = range->start.position, end = range->end.position;

    if (start.line == end.line && same_file(start.file, end.file))
        return error_set(err, "region %s has no code: both its ends come to line %u", region->text,
                         start.line);

    bool shares_function = is_in_starts_function(range, end, true);
    range->row = plan_add_row(range->plan, region->text);
    say_if_moved(&range->start);
    if (!shares_function && ends_with_function(range)) {
        say_note("%s:%" PRIu64 " has no code, so the range ends where its function does",
                 region->end.file, region->end.number);
        plan_within_function(range, false);
        return true;
    }
    say_if_moved(&range->end);
    if (shares_function) {
        plan_within_function(range, true);
    } else {
        struct piece piece = piece_begin(range->plan, range->row, NULL);
        put_span_end(range, &piece, true);
        put_span_end(range, &piece, false);
    }
    return true;
}

bool resolve_range(const struct region *region, struct image *image, struct region_plan *plan,
                   struct error *err)
{
    struct resolution range = {.image = image, .plan = plan};
    bool ok = end_locate(image, &region->start, &range.sites, &range.start, err);

    if (ok && range.start.outers.count)
        ok = end_locate(image, &region->end, &range.sites, &range.end, err);
    if (ok && range.end.outers.count)
        ok = plan_ends(&range, region, err);
    end_free(&range.start);
    end_free(&range.end);
    array_free(&range.sites);
    return ok;
}
