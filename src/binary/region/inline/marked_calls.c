/* Where an inlined function's calls start, by the marks that gcc leaves.
 *
 * An optimising gcc keeps a mark for each statement and for each inlined call, and copies them
 * with the code. In the line table a call's mark is a statement row at the place where the function
 * is declared. What the table loses is labels: where several edges meet at a mark's address, some
 * may come in after it. The statements that each edge last passed tell which. */
#include "inlined.h"

#include <stdlib.h>
#include <string.h>

enum side { SIDE_NEITHER = 0, SIDE_CALLER = 1, SIDE_CALLEE = 2, SIDE_BOTH = 3 };

struct marks {
    struct inlined *inlined;
    const struct outer_function *outer;
    const struct flow *flow;
    struct source_position declared;
    ARRAY(struct source_position) caller_places; /* each is known to be in a caller's text */
    uint32_t *count;                             /* by step */
};

/* What control last passed on its way to an edge. */
struct history {
    enum side side;
    const struct body *site;
};

static bool is_mark(const struct marks *marks, const struct line_row *row)
{
    return row->is_statement && same_position(row->position, marks->declared);
}

static bool is_after(struct source_position a, struct source_position b)
{
    return a.line != b.line ? a.line > b.line : a.column > b.column;
}

/* A place is in the function that is last known to begin before it in its file. */
static enum side side_of_place(const struct marks *marks, struct source_position position)
{
    bool follows_callee =
        same_file(position.file, marks->declared.file) && !is_after(marks->declared, position);

    array_each (place, &marks->caller_places)
        if (place->line <= position.line && same_file(place->file, position.file) &&
            (!follows_callee || place->line > marks->declared.line))
            return SIDE_CALLER;
    return follows_callee ? SIDE_CALLEE : SIDE_NEITHER;
}

static enum side side_of(const struct marks *marks, const struct line_row *row)
{
    return row->is_statement ? side_of_place(marks, row->position) : SIDE_NEITHER;
}

static enum side last_side_at(const struct marks *marks, uint32_t step)
{
    enum side last = SIDE_NEITHER;

    outer_each_row (row, marks->outer, step) {
        enum side side = side_of(marks, row);
        last = side ? side : last;
    }
    return last;
}

/* The caller tests a result, as in `while (f())`, with no new statement. */
static bool is_callers_branch(const struct marks *marks, uint32_t step)
{
    return marks->flow->steps.items[step].instruction.kind == INSN_BRANCH &&
           !marks->inlined->own[step] &&
           side_of_place(marks, outer_position(marks->outer, step)) == SIDE_CALLER;
}

static struct history history_of(const struct marks *marks, const struct flow_edge *edge)
{
    struct history history = {0};
    bool *seen = steps_new(marks->flow);
    ARRAY(uint32_t) pending = {0};

    array_push(&pending, edge->from);
    seen[edge->from] = true;
    while (pending.count) {
        uint32_t step = pending.items[--pending.count];
        enum side side = is_callers_branch(marks, step) ? SIDE_CALLER : last_side_at(marks, step);
        history.side |= side;
        if (!history.site)
            history.site = marks->inlined->site_of[step];
        if (side)
            continue;
        flow_each_in (earlier, marks->flow, step) {
            if (!seen[earlier->from])
                array_push(&pending, earlier->from);
            seen[earlier->from] = true;
        }
    }
    array_free(&pending);
    free(seen);
    return history;
}

/* The site whose call is the last to be marked at `step`. */
static const struct body *site_marked_at(const struct marks *marks, uint32_t step)
{
    const struct flow_step *steps = marks->flow->steps.items;

    for (uint32_t at = step; at < marks->flow->steps.count && steps[at].block == step; at++)
        if (marks->inlined->site_of[at] && last_side_at(marks, step) == SIDE_CALLEE)
            return marks->inlined->site_of[at];
    array_each (site, marks->inlined->sites)
        if ((*site)->entry == steps[step].instruction.address)
            return *site;
    return NULL;
}

/* For a call that is over within the rows of one address: a label is more likely after it than
 * before if the caller's next statement is less indented, as at the end of an `if`. */
static bool block_ends_after_call(const struct marks *marks, uint32_t step)
{
    unsigned column_before = 0;
    bool is_past = false;

    outer_each_row (row, marks->outer, step) {
        is_past |= is_mark(marks, row);
        if (side_of(marks, row) != SIDE_CALLER)
            continue;
        if (is_past)
            return row->position.column < column_before;
        column_before = row->position.column;
    }
    return false;
}

static const struct line_row *last_statement_at(const struct marks *marks, uint32_t step)
{
    const struct line_row *last = NULL;

    outer_each_row (row, marks->outer, step)
        last = row->is_statement ? row : last;
    return last;
}

/* Where two copies end alike, gcc keeps one and jumps into it from the other, marks and all. Such a
 * jump has just passed the statement that it lands on. */
static bool joins_identical_copy(const struct marks *marks, const struct flow_edge *jump)
{
    const struct flow_step *steps = marks->flow->steps.items;
    const struct line_row *passed = NULL;

    for (uint32_t step = jump->from + 1; step > steps[jump->from].block && !passed; step--) {
        if (steps[step - 1].effect >= EFFECT_STORES)
            return false;
        passed = last_statement_at(marks, step - 1);
    }
    return steps[jump->from].instruction.kind == INSN_JUMP && passed &&
           same_position(passed->position, last_statement_at(marks, jump->to)->position);
}

/* A loop at the very start of the function has its own statement there, and its body's first. */
static bool has_room_for_loop(const struct marks *marks, uint32_t step)
{
    unsigned since_mark = 0;

    outer_each_row (row, marks->outer, step)
        since_mark = is_mark(marks, row) ? 0 : since_mark + row->is_statement;
    return since_mark >= 2;
}

static bool jump_passes_mark(struct marks *marks, const struct flow_edge *jump,
                             const struct flow_edge *fall)
{
    static const char unclear[] = "paths join where a call starts";
    struct history history = history_of(marks, jump);
    const struct body *site = site_marked_at(marks, jump->to);
    bool is_over = last_side_at(marks, jump->to) == SIDE_CALLER;
    bool is_back_edge =
        marks->flow->steps.items[jump->from].order >= marks->flow->steps.items[jump->to].order;

    if (is_over) {
        inlined_doubt(marks->inlined, unclear);
        return history.side == SIDE_CALLEE ? history.site != site
                                           : !block_ends_after_call(marks, jump->to);
    }
    if (history.side == SIDE_BOTH)
        inlined_doubt(marks->inlined, unclear);
    if (history.side != SIDE_CALLEE)
        return true;
    if (is_back_edge && !has_room_for_loop(marks, jump->to))
        inlined_doubt(marks->inlined, "a loop may be its own or its caller's");
    if (is_back_edge || joins_identical_copy(marks, jump))
        return false;
    if (history.site && site && history.site != site)
        return true;

    /* It ends one turn of an unrolled loop, or joins another copy of the same call. */
    struct history other = fall ? history_of(marks, fall) : history;
    if (other.side == SIDE_CALLEE && other.site == history.site)
        return true;
    inlined_doubt(marks->inlined, unclear);
    return false;
}

/* Some of a call's arithmetic may be scheduled just ahead of its mark. Starting the call there
 * keeps it whole, and saves stops. */
static const struct flow_edge *earliest_start(const struct marks *marks,
                                              const struct flow_edge *fall)
{
    const struct flow *flow = marks->flow;
    const struct body *const *site_of = marks->inlined->site_of;
    const struct flow_edge *edge = fall;

    while (site_of[edge->from] && site_of[edge->from] == site_of[fall->to]) {
        const struct flow_step *step = &flow->steps.items[edge->from];
        if (step->block == edge->from || step->effect >= EFFECT_STORES ||
            marks->count[edge->from] || step->instruction.kind != INSN_PLAIN)
            return fall;
        edge = flow->incoming[flow->first_in[edge->from]];
    }
    return edge;
}

/* Whether some of the function's code is in the block of `step`, or follows straight on from it. */
static bool is_near_own_code(const struct marks *marks, uint32_t step)
{
    const struct flow_step *steps = marks->flow->steps.items;

    for (uint32_t at = steps[step].block; at < marks->flow->steps.count; at++) {
        if (steps[at].block != steps[step].block)
            return marks->inlined->own[at] && steps[at - 1].instruction.kind == INSN_PLAIN;
        if (marks->inlined->own[at])
            return true;
    }
    return false;
}

/* Of several calls that are marked at one address, all but the last ran no code. That cannot be if
 * the function makes a call straight away, and need not be if paths join among the marks. */
static bool may_be_alternatives(const struct marks *marks, uint32_t step)
{
    const struct flow *flow = marks->flow;
    const struct flow_step *steps = flow->steps.items;

    for (uint32_t at = step; at < flow->steps.count && steps[at].block == steps[step].block; at++)
        if (marks->inlined->own[at] && steps[at].effect == EFFECT_CALLS_OUT)
            return true;
    return flow->first_in[step + 1] > flow->first_in[step] + 1;
}

static void start_calls_at(struct marks *marks, uint32_t step)
{
    const struct flow *flow = marks->flow;
    const struct flow_edge *fall = NULL;
    bool has_start = step == flow->entry;

    if (!is_near_own_code(marks, step))
        inlined_doubt(marks->inlined, "a call left no code, so a loop around it may be gone too");
    if (marks->count[step] > 1 && may_be_alternatives(marks, step))
        inlined_doubt(marks->inlined, "the marks of several calls were merged");
    if (has_start)
        inlined_add_starts(marks->inlined, NULL, marks->count[step]);
    flow_each_in (edge, flow, step)
        fall = edge->kind == FLOW_EDGE_FALL ? edge : fall;
    flow_each_in (edge, flow, step) {
        bool is_alone = step != flow->entry && flow->first_in[step + 1] == flow->first_in[step] + 1;
        if (is_alone || edge == fall || jump_passes_mark(marks, edge, fall)) {
            inlined_add_starts(marks->inlined, edge == fall ? earliest_start(marks, fall) : edge,
                               marks->count[step]);
            has_start = true;
        }
    }
    if (!has_start)
        inlined_doubt(marks->inlined, "paths join where a call starts");
}

static unsigned sites_entered_at(const struct marks *marks, uint32_t step, bool parts)
{
    unsigned count = 0;

    array_each (site, marks->inlined->sites)
        count += (*site)->entry == marks->flow->steps.items[step].instruction.address &&
                 site_is_part(*site) == parts;
    return count;
}

/* Whether rows at the declared place mean something else too: all of a function that a macro
 * defines is at one place, and so are a template's other instances. */
static bool is_place_shared(const struct marks *marks)
{
    for (uint32_t step = 0; step < marks->flow->steps.count; step++) {
        if (!marks->count[step])
            continue;
        unsigned entered =
            sites_entered_at(marks, step, false) + sites_entered_at(marks, step, true);
        bool follows_mark = false;
        outer_each_row (row, marks->outer, step) {
            if (follows_mark && is_mark(marks, row) && entered && marks->count[step] > entered)
                return true;
            follows_mark = is_mark(marks, row);
        }
    }
    return false;
}

/* Whether a function of the same name and place is inlined here too, and is not being measured. */
static bool has_other_instances(const struct marks *marks)
{
    struct image_query query = {.text = marks->inlined->sites->items[0]->name};
    body_list all = image_find(marks->outer->image, &query);
    size_t count = 0;

    array_each (body, &all)
        count += (*body)->kind == BODY_INLINE && (*body)->outer == marks->outer->body &&
                 same_position((*body)->declared, marks->declared);
    array_free(&all);
    return count > marks->inlined->sites->count;
}

/* Returns whether some site's entry has its mark. */
static bool count_marks(struct marks *marks)
{
    const struct body *outer = marks->outer->body, *first = marks->inlined->sites->items[0];
    bool is_marked = false, has_copies = false;

    for (uint32_t step = 0; step < marks->flow->steps.count; step++) {
        outer_each_row (row, marks->outer, step)
            marks->count[step] += is_mark(marks, row);
        if (!marks->count[step])
            continue;
        unsigned calls = sites_entered_at(marks, step, false);
        unsigned parts = sites_entered_at(marks, step, true);
        is_marked |= calls + parts > 0;
        has_copies |= marks->count[step] > calls + parts;
    }
    if (!is_marked)
        return false;

    bool is_shared = is_place_shared(marks) ||
                     (has_copies && strchr(first->signature, '<') && has_other_instances(marks));
    for (uint32_t step = 0; step < marks->flow->steps.count; step++) {
        if (!marks->count[step])
            continue;
        unsigned calls = sites_entered_at(marks, step, false);
        unsigned parts = sites_entered_at(marks, step, true);
        /* A function's own first row, and that of its cold piece, are at its declaration too. */
        bool is_head = same_position(outer->declared, marks->declared) &&
                       (step == marks->flow->entry || !marks->inlined->own[step]);
        if (is_shared && !calls && is_near_own_code(marks, step) &&
            marks->flow->steps.items[step].depth)
            inlined_doubt(marks->inlined, "its marks cannot be told from other statements");
        if (is_shared || is_head || parts > marks->count[step])
            marks->count[step] = calls;
        else
            marks->count[step] -= parts;
    }
    return true;
}

static void add_caller_place(struct marks *marks, struct source_position place)
{
    array_each (known, &marks->caller_places)
        if (known->line <= place.line && same_file(known->file, place.file) &&
            (known->line > marks->declared.line || place.line <= marks->declared.line))
            return;
    if (place.file)
        array_push(&marks->caller_places, place);
}

static void find_caller_places(struct marks *marks)
{
    array_each (site, marks->inlined->sites) {
        for (const struct body *at = *site; at->parent; at = at->parent) {
            if (same_position(at->parent->declared, marks->declared))
                continue;
            add_caller_place(marks, at->parent->declared);
            add_caller_place(marks, at->called_from);
        }
    }
}

static const struct body *site_ahead(const struct marks *marks, uint32_t step)
{
    const struct flow_step *steps = marks->flow->steps.items;

    for (uint32_t at = step; at < marks->flow->steps.count && steps[at].block == steps[step].block;
         at++)
        if (marks->inlined->site_of[at])
            return marks->inlined->site_of[at];
    return site_marked_at(marks, step);
}

/* What both arms of an `if` begin with is moved above its branch, and a mark may go along. */
static bool precedes_its_guard(const struct marks *marks, const struct body *site, uint32_t step)
{
    const struct flow_step *steps = marks->flow->steps.items;

    while (step + 1 < marks->flow->steps.count && steps[step + 1].block == steps[step].block)
        step++;
    if (!is_callers_branch(marks, step))
        return false;

    /* A loop's test is before the call too, but it leads round to the mark or out of the loop. */
    struct surroundings call = image_surroundings_at(marks->outer->image, site->called_from);
    struct source_position branch = outer_position(marks->outer, step);
    bool goes_on = true;
    flow_each_out (edge, marks->flow, step)
        goes_on &=
            steps[edge->to].order > steps[step].order && steps[edge->to].depth >= steps[step].depth;
    return goes_on && call.guard == GUARD_TEST && same_file(branch.file, site->called_from.file) &&
           branch.line <= call.guarded_from;
}

/* gcc drops a mark from a path on which no code of the call is left. That can be seen only
 * if each mark's site is known. */
static void check_skipped_marks(const struct marks *marks)
{
    size_t count = marks->flow->steps.count;
    const struct body **owners = must_alloc(count, sizeof(const struct body *));
    bool *heads = steps_new(marks->flow);

    for (uint32_t step = 0; step < count; step++)
        owners[step] = marks->count[step] == 1 ? site_ahead(marks, step) : NULL;
    array_each (site, marks->inlined->sites) {
        bool has_own = false, has_unknown = false;
        for (uint32_t step = 0; step < count; step++) {
            heads[step] = owners[step] && owners[step] == *site;
            has_own |= heads[step];
            if (heads[step] && precedes_its_guard(marks, *site, step))
                inlined_doubt(marks->inlined, "its mark was moved ahead of a test of its caller's");
            has_unknown |= marks->count[step] && !owners[step];
        }
        if (has_own && !has_unknown && !marks->inlined->doubt)
            account_for_skipped_calls(marks->inlined, *site, heads, true);
    }
    free(heads);
    free((void *)owners);
}

bool find_marked_calls(struct inlined *inlined)
{
    const struct flow *flow = inlined->outer->flow;
    struct marks marks = {.inlined = inlined,
                          .outer = inlined->outer,
                          .flow = flow,
                          .declared = inlined->sites->items[0]->declared,
                          .count = must_alloc(flow->steps.count, sizeof *marks.count)};
    bool is_marked = count_marks(&marks);

    if (is_marked) {
        find_caller_places(&marks);
        for (uint32_t step = 0; step < flow->steps.count; step++)
            if (marks.count[step] && flow->steps.items[step].reach != FLOW_UNREACHED)
                start_calls_at(&marks, step);
        account_for_lost_marks(inlined);
        check_skipped_marks(&marks);
    }
    array_free(&marks.caller_places);
    free(marks.count);
    return is_marked;
}
