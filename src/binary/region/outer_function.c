/* A body's flow beside its line rows, and sets of its steps. */
#include "binary/region/inline/inlined.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Unoptimised code keeps its variables by the frame pointer, so a large share of its
 * instructions go there; optimised code with a frame pointer does so only when it must. */
static bool looks_optimised(const struct host *host)
{
    const struct flow *flow = host->flow;
    size_t frame_uses = 0, padding = 0;
    struct value_location frame;

    array_each (step, &flow->steps) {
        frame_uses += step->traits.addresses_by_fp;
        padding += step->instruction.is_padding && step->instruction.length > 1;
    }
    return padding || frame_uses * 4 < flow->steps.count ||
           !flow_frame(host->flow, (uint32_t)flow->steps.count / 2, &frame) ||
           frame.base != ARCH_FP;
}

/* ThreadSanitizer's calls are added after the optimiser has moved the loads that they check. */
static void see_through_checked_loads(struct host *host)
{
    struct address_range unused;

    if (!image_imports(host->image, "__tsan_init") &&
        !image_symbol(host->image, "__tsan_init", &unused))
        return;
    array_each (step, &host->flow->steps) {
        const char *callee = step->instruction.kind == INSN_CALL
                                 ? image_callee_name(host->image, step->instruction.target)
                                 : NULL;
        if (callee && text_starts_with(callee, "__tsan_") && strstr(callee, "_read"))
            step->effect = EFFECT_LOADS;
    }
}

bool host_study(struct host *host, struct image *image, const struct body *body)
{
    *host = (struct host){.image = image, .body = body, .flow = flow_of_body(image, body)};
    if (!host->flow->is_sound)
        return false;
    flow_study(host->flow);
    see_through_checked_loads(host);
    host->is_optimised = looks_optimised(host);
    image_rows_in(image, body, &host->rows);

    /* Keep only the rows at which an instruction starts. */
    size_t step_count = host->flow->steps.count, kept = 0;
    host->first_row = must_alloc(step_count + 1, sizeof *host->first_row);
    array_each (row, &host->rows) {
        uint32_t step = flow_step_at(host->flow, row->address);
        if (step != FLOW_NO_STEP) {
            host->first_row[step + 1]++;
            host->rows.items[kept++] = *row;
        }
    }
    host->rows.count = kept;
    host->rows.items =
        array_make_room(host->rows.items, kept, &host->rows.capacity, sizeof *host->rows.items);
    for (size_t step = 0; step < step_count; step++)
        host->first_row[step + 1] += host->first_row[step];
    return true;
}

void host_release(struct host *host)
{
    flow_free(host->flow);
    array_free(&host->rows);
    free(host->first_row);
    *host = (struct host){0};
}

struct source_position host_position(const struct host *host, uint32_t step)
{
    uint32_t after = host->first_row[step + 1];

    return after ? host->rows.items[after - 1].position : (struct source_position){0};
}

const struct body *innermost_at(const struct host *host, uint32_t step)
{
    return image_innermost_at(host->image, host->body,
                              host->flow->steps.items[step].instruction.address);
}

static void add_surroundings(struct surroundings *all, const struct host *host,
                             struct source_position position)
{
    struct surroundings more = image_surroundings_at(host->image, position);

    all->guard = MAX(all->guard, more.guard);
    all->may_repeat |= more.may_repeat;
}

struct surroundings surroundings_within(const struct host *host, const struct body *site,
                                        uint32_t step)
{
    struct surroundings all = image_surroundings_at(host->image, host_position(host, step));

    for (const struct body *inner = innermost_at(host, step); inner->depth > site->depth;
         inner = inner->parent)
        add_surroundings(&all, host, inner->called_from);
    return all;
}

bool site_may_repeat(const struct host *host, const struct body *site)
{
    struct surroundings all = {0};

    for (; site->depth; site = site->parent)
        add_surroundings(&all, host, site->called_from);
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
