/* A body's flow beside its line rows, and sets of its steps. */
#include "binary/region/inline/inlined.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Unoptimised code keeps its variables by the frame pointer, so a large share of its
 * instructions go there; optimised code with a frame pointer does so only when it must. */
static bool looks_optimised(const struct outer_function *outer)
{
    const struct flow *flow = outer->flow;
    size_t frame_uses = 0, padding = 0;
    struct value_location frame;

    array_each (step, &flow->steps) {
        frame_uses += step->traits.addresses_by_fp;
        padding += step->instruction.is_padding && step->instruction.length > 1;
    }
    return padding || frame_uses * 4 < flow->steps.count ||
           !flow_frame(outer->flow, (uint32_t)flow->steps.count / 2, &frame) ||
           frame.base != ARCH_FP;
}

/* ThreadSanitizer's calls are added after the optimiser has moved the loads that they check. */
static void see_through_checked_loads(struct outer_function *outer)
{
    struct address_range unused;

    if (!image_imports(outer->image, "__tsan_init") &&
        !image_symbol(outer->image, "__tsan_init", &unused))
        return;
    array_each (step, &outer->flow->steps) {
        const char *callee = step->instruction.kind == INSN_CALL
                                 ? image_callee_name(outer->image, step->instruction.target)
                                 : NULL;
        if (callee && text_starts_with(callee, "__tsan_") && strstr(callee, "_read"))
            step->effect = EFFECT_LOADS;
    }
}

bool outer_study(struct outer_function *outer, struct image *image, const struct body *body)
{
    *outer =
        (struct outer_function){.image = image, .body = body, .flow = flow_of_body(image, body)};
    if (!outer->flow->is_sound)
        return false;
    flow_study(outer->flow);
    see_through_checked_loads(outer);
    outer->is_optimised = looks_optimised(outer);
    image_rows_in(image, body, &outer->rows);

    /* Keep only the rows at which an instruction starts. */
    size_t step_count = outer->flow->steps.count, kept = 0;
    outer->first_row = must_alloc(step_count + 1, sizeof *outer->first_row);
    array_each (row, &outer->rows) {
        uint32_t step = flow_step_at(outer->flow, row->address);
        if (step != FLOW_NO_STEP) {
            outer->first_row[step + 1]++;
            outer->rows.items[kept++] = *row;
        }
    }
    outer->rows.count = kept;
    outer->rows.items =
        array_make_room(outer->rows.items, kept, &outer->rows.capacity, sizeof *outer->rows.items);
    for (size_t step = 0; step < step_count; step++)
        outer->first_row[step + 1] += outer->first_row[step];
    return true;
}

void outer_release(struct outer_function *outer)
{
    flow_free(outer->flow);
    array_free(&outer->rows);
    free(outer->first_row);
    *outer = (struct outer_function){0};
}

struct source_position outer_position(const struct outer_function *outer, uint32_t step)
{
    uint32_t after = outer->first_row[step + 1];

    return after ? outer->rows.items[after - 1].position : (struct source_position){0};
}

const struct body *innermost_at(const struct outer_function *outer, uint32_t step)
{
    return image_innermost_at(outer->image, outer->body,
                              outer->flow->steps.items[step].instruction.address);
}

static void add_surroundings(struct surroundings *all, const struct outer_function *outer,
                             struct source_position position)
{
    struct surroundings more = image_surroundings_at(outer->image, position);

    all->guard = MAX(all->guard, more.guard);
    all->may_repeat |= more.may_repeat;
}

struct surroundings surroundings_within(const struct outer_function *outer, const struct body *site,
                                        uint32_t step)
{
    struct surroundings all = image_surroundings_at(outer->image, outer_position(outer, step));

    for (const struct body *inner = innermost_at(outer, step); inner->depth > site->depth;
         inner = inner->parent)
        add_surroundings(&all, outer, inner->called_from);
    return all;
}

bool site_may_repeat(const struct outer_function *outer, const struct body *site)
{
    struct surroundings all = {0};

    for (; site->depth; site = site->parent)
        add_surroundings(&all, outer, site->called_from);
    return all.may_repeat;
}

bool same_file(const char *a, const char *b)
{
    return a && b && (a == b || strcmp(a, b) == 0);
}

bool same_line(struct source_position a, struct source_position b)
{
    return a.line == b.line && same_file(a.file, b.file);
}

bool same_position(struct source_position a, struct source_position b)
{
    return a.line == b.line && a.column == b.column && same_file(a.file, b.file);
}

bool *steps_new(const struct flow *flow)
{
    return must_alloc(flow->steps.count, sizeof(bool));
}

void steps_spread(const struct flow *flow, bool *set, enum direction direction, const bool *walls,
                  const uint8_t *gates)
{
    const uint32_t *first = direction == FORWARDS ? flow->first_out : flow->first_in;
    ARRAY(uint32_t) pending = {0};

    for (uint32_t step = 0; step < flow->steps.count; step++)
        if (set[step])
            array_push(&pending, step);
    while (pending.count) {
        uint32_t step = pending.items[--pending.count];
        for (uint32_t i = first[step]; i < first[step + 1]; i++) {
            const struct flow_edge *edge =
                direction == FORWARDS ? &flow->edges.items[i] : flow->incoming[i];
            uint32_t next = direction == FORWARDS ? edge->to : edge->from;
            if (set[next] || (walls && walls[next]) || (gates && gates[edge_index(flow, edge)]))
                continue;
            set[next] = true;
            array_push(&pending, next);
        }
    }
    array_free(&pending);
}
