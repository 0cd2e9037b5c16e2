/* A sample is inside a region if one of its frames is at one of the region's instructions, or has
 * just called it. The second finds a function whose own frame has gone in a tail call. */
#include "code.h"

#include "arch/idioms.h"

#include <stdlib.h>

struct region_code {
    address_ranges open_at, entries;
    struct map symbols;      /* by hash: what other objects call it */
    struct region_plan plan; /* the executable's, if libraries may add to it */
};

static bool check_plan(const struct region *region, const struct region_plan *plan,
                       struct error *err)
{
    array_each (probe, &plan->probes)
        if (probe->action.op == PROBE_OPEN_SPAN)
            return error_set(
                err,
                "region %s has its ends in two functions, so a stack cannot show "
                "whether a sample is inside it; give a function, or a range within one",
                region_text(region));
    return true;
}

static bool plan_region(const struct region *region, struct image *image, bool is_executable,
                        struct region_plan *plan, struct error *err)
{
    return !region_may_be_in(region, image, is_executable) ||
           (region_resolve(region, image, plan, err) && check_plan(region, plan, err));
}

bool filter_check_program(const struct sample_request *request, const char *path, struct error *err)
{
    struct error ignored; /* it may be a script */
    struct image *image = request->region_count ? image_open(path, &ignored) : NULL;
    bool ok = true, has_all = true;

    for (size_t i = 0; image && ok && i < request->region_count; i++) {
        struct region_plan plan = {0};
        ok = plan_region(request->regions[i], image, true, &plan, err);
        has_all &= plan.rows.count != 0;
        region_plan_free(&plan);
    }
    if (image)
        image_close(image);
    return ok && (has_all || request->check_libraries(request, err));
}

static void add_body(struct region_code *in_region, const struct body *body)
{
    if (body->symbol && body->kind != BODY_INLINE)
        map_put(&in_region->symbols, text_hash(body->symbol), in_region);
    if (body->kind == BODY_IFUNC)
        return;
    array_each (range, &body->ranges)
        array_push(&in_region->open_at, *range);
    if (body->kind != BODY_INLINE)
        array_push(&in_region->entries, (struct address_range){body->entry, body->entry + 1});
}

static void note_limits(struct code *code, const struct region *region,
                        const struct region_plan *plan)
{
    bool loses_frame = plan->resolvers.count != 0;

    array_each (probe, &plan->probes)
        loses_frame |= probe->watch_return;
    if (loses_frame)
        tables_note(code->tables,
                    "%s may end by jumping to another function, which takes it off the stack; "
                    "samples after that are kept only where it was called directly, by its name",
                    region_text(region));
    array_each (row, &plan->rows)
        if (row->doubts_events)
            tables_note(code->tables, "the samples of %s are an estimate: %s", row->name,
                        row->doubt);
    array_each (body, &plan->shared_bodies)
        tables_note(code->tables,
                    "%s shares its code with another function, whose samples are kept too",
                    (*body)->name);
    if (plan->may_be_closed_there)
        tables_note(code->tables,
                    "some instructions of %s can also be reached without passing its start; all "
                    "their samples are kept",
                    region_text(region));
}

static void search_for(struct code *code, struct object *object, size_t index,
                       const struct object *executable)
{
    const struct region *region = code->request->regions[index];
    struct region_code *in_region = &object->regions[index];
    struct region_plan plan = {0};
    struct error why;

    bool is_beside = object != executable && executable->found >> index & 1;
    if (is_beside ? !region_resolve_beside(region, object->image, &executable->regions[index].plan,
                                           &plan, &why)
                  : !plan_region(region, object->image, object == executable, &plan, &why)) {
        if (code->why_unusable.kind == ERROR_NONE)
            code->why_unusable = why;
    } else if (plan.rows.count) {
        object->found |= (region_set)1 << index;
        array_each (body, &plan.bodies)
            add_body(in_region, *body);
        array_each (range, &plan.open_at)
            array_push(&in_region->open_at, *range);
        ranges_tidy(&in_region->open_at);
        ranges_tidy(&in_region->entries);
        note_limits(code, region, &plan);
    }
    if (object == executable && plan.also_in_libraries.count)
        in_region->plan = plan;
    else
        region_plan_free(&plan);
}

static bool is_worth_searching(const struct object *executable, const struct object *object,
                               size_t index)
{
    return object == executable || !(executable->found >> index & 1) ||
           executable->regions[index].plan.also_in_libraries.count;
}

void filter_search(struct code *code, const struct layout *layout, struct object *object)
{
    region_set found_before = object->found;

    if (!code->request->region_count || !object->image)
        return;
    if (!object->regions)
        object->regions = must_alloc(code->request->region_count, sizeof *object->regions);
    for (size_t i = 0; i < code->request->region_count; i++) {
        if (!(object->searched >> i & 1) && is_worth_searching(layout->executable, object, i)) {
            object->searched |= (region_set)1 << i;
            search_for(code, object, i, layout->executable);
        }
    }
    code->found |= object->found;
    if (object->found == found_before)
        return;
    /* Calls that have been seen may lead to it. */
    array_each (other, &code->objects)
        map_each (entry, &(*other)->places)
            filter_mark(code, entry->value);
}

/* The target of the call that ends at the place, or the slot that it calls through; else 0. */
static uint64_t callee_of(const struct place *place)
{
    uint64_t end = place->address + 1;
    struct cursor code =
        image_code(place->object->image, (struct address_range){end - ARCH_GOT_CALL_BYTES, end});

    return code.failed ? 0 : arch_call_before(code.at + code.left, end);
}

static region_set regions_named(const struct code *code, const char *symbol)
{
    uint64_t hash = text_hash(symbol);
    region_set named = 0;

    array_each (object, &code->objects)
        for (size_t i = 0; (*object)->found && i < code->request->region_count; i++)
            named |= (region_set)(map_get(&(*object)->regions[i].symbols, hash) != NULL) << i;
    return named;
}

void filter_mark(const struct code *code, struct place *place)
{
    const struct object *object = place->object;
    if (!object->regions)
        return;

    uint64_t callee = callee_of(place);
    const char *symbol = callee ? image_callee_name(object->image, callee) : NULL;

    place->calls_by_name =
        symbol && (image_imports(object->image, symbol) || !object->is_executable);
    place->called = place->calls_by_name ? regions_named(code, symbol) : 0;
    for (size_t i = 0; i < code->request->region_count; i++) {
        place->open |= (region_set)ranges_hold(&object->regions[i].open_at, place->address) << i;
        place->called |= (region_set)ranges_hold(&object->regions[i].entries, callee) << i;
    }
}

bool filter_check_found(const struct code *code, struct error *err)
{
    image_list images = {0};
    size_t missing = 0;

    if (code->why_unusable.kind != ERROR_NONE) {
        *err = code->why_unusable;
        return false;
    }
    while (missing < code->request->region_count && code->found >> missing & 1)
        missing++;
    if (missing == code->request->region_count)
        return true;
    array_each (object, &code->objects)
        if ((*object)->image)
            array_push(&images, (*object)->image);
    region_explain_missing(code->request->regions[missing], images.items, images.count, err);
    array_free(&images);
    return false;
}

void filter_free(const struct code *code, struct object *object)
{
    for (size_t i = 0; object->regions && i < code->request->region_count; i++) {
        array_free(&object->regions[i].open_at);
        array_free(&object->regions[i].entries);
        map_free(&object->regions[i].symbols);
        region_plan_free(&object->regions[i].plan);
    }
    free(object->regions);
}
