/* --all: a row for every out-of-line function of an image, less those left out. */
#include "parsed.h"
#include "plan.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct region *region_of_all(const char *object, const struct region_options *options)
{
    struct region *region = must_alloc(1, sizeof *region);

    region->text = object ? text_format("--all=%s", object) : text_copy("--all");
    region->object = object ? text_copy(object) : NULL;
    region->name = "*";
    region->form = FORM_ALL;
    region->exclude_clones = options->exclude_clones;
    return region;
}

/* No name narrows the choice here, so `libc` must not bring in all of libcrypto. */
static bool starts_with_word(const char *name, const char *word)
{
    size_t length = strlen(word);

    return name && text_starts_with(name, word) &&
           !(isalpha((unsigned char)name[length]) && isalpha((unsigned char)word[length - 1]));
}

bool all_is_of_object(const struct region *region, const struct image_facts *facts)
{
    return starts_with_word(text_file_name(facts->path), region->object) ||
           starts_with_word(facts->soname, region->object);
}

static bool is_ifunc_at(struct image *image, const char *name, uint64_t address)
{
    const struct image_query query = {name, MATCH_NAME, .out_of_line_only = true};
    body_list found = image_find(image, &query);
    bool is_ifunc = false;

    array_each (body, &found)
        is_ifunc |= (*body)->kind == BODY_IFUNC && (*body)->entry == address;
    array_free(&found);
    return is_ifunc;
}

/* A resolver is listed under its own name if that is better known than the ifunc's. The stub by
 * which the ifunc is called still has the ifunc's. `functions` are by entry. */
static void remove_resolver_of_stub(struct image *image, uint64_t stub, struct map *functions)
{
    const char *name = image_callee_name(image, stub);
    struct address_range code;

    if (!name || !image_symbol(image, name, &code))
        return;

    const struct body *body = map_get(functions, code.start);
    if (body && body->symbol && strcmp(body->symbol, name) != 0 &&
        is_ifunc_at(image, name, code.start))
        map_remove(functions, code.start);
}

/* What an ifunc picks has a row of its own, and the engine may have to run the resolver, which a
 * probe would interrupt. */
static void drop_resolvers(struct image *image, body_list *bodies)
{
    struct map functions = {0};
    size_t kept = 0;

    array_each (body, bodies)
        if ((*body)->kind != BODY_IFUNC)
            map_put(&functions, (*body)->entry, (void *)*body);
    array_each (segment, &image_facts(image)->code) {
        struct cursor code = image_cursor(image, segment->start);
        for (; arch_search_stub(&code); cursor_skip(&code, 1))
            remove_resolver_of_stub(image, code.address, &functions);
    }
    array_each (body, bodies)
        if (map_get(&functions, (*body)->entry))
            bodies->items[kept++] = *body;
    bodies->count = kept;
    map_free(&functions);
}

/* Nothing calls the entry point. */
static bool is_wanted(const struct region *region, struct image *image, const struct body *body)
{
    const struct image_facts *facts = image_facts(image);
    bool is_start =
        body->entry == facts->entry && (!facts->soname || strcmp(body->name, "_start") == 0);

    return !is_start && !(region->exclude_clones && body->kind == BODY_CLONE) &&
           !is_excluded(region, image, body);
}

/* Probes take the word on top of the stack for the return address, and thunks replace it. */
static bool is_entered_by_call(struct image *image, const struct body *body)
{
    struct value_location frame;
    size_t size = 0;

    return arch_thunk_named(body->name) == THUNK_NONE && image_bytes(image, body->entry, &size) &&
           (!image_frame_at(image, body->entry, &frame) || arch_frame_is_popped(frame));
}

static void say_left_out(const body_list *bodies, const char *object)
{
    array_each (body, bodies)
        say_verbose("%s: 0x%" PRIx64 " in %s is left out", (*body)->name, (*body)->entry, object);
    if (bodies->count == 1)
        say_note("--all leaves out %.200s in %s: it is not entered as a function is",
                 bodies->items[0]->name, object);
    else if (bodies->count > 1)
        say_note("--all leaves out %.200s and %zu more in %s: they are not entered as functions "
                 "are (-V lists them)",
                 bodies->items[0]->name, bodies->count - 1, object);
}

/* A function with no name is written as the region that would measure it alone. */
static char *name_of_row(const struct image *image, const struct body *body)
{
    const struct image_facts *facts = image_facts(image);

    if (!body_is_unnamed(body))
        return text_copy(body->name);
    return text_format("%s:%s", facts->soname ? facts->soname : text_file_name(facts->path),
                       body->name);
}

static void keep_wanted(const struct region *region, struct image *image, body_list *found)
{
    body_list left_out = {0};
    size_t kept = 0;

    array_each (body, found) {
        if (!is_wanted(region, image, *body))
            continue;
        if (is_entered_by_call(image, *body))
            found->items[kept++] = *body;
        else
            array_push(&left_out, *body);
    }
    found->count = kept;
    say_left_out(&left_out, text_file_name(image_facts(image)->path));
    array_free(&left_out);
}

void resolve_all(const struct region *region, struct image *image, struct region_plan *plan)
{
    const struct image_query everything = {"*", MATCH_GLOB, .out_of_line_only = true};
    struct findings findings = image_investigate(image, &everything);
    body_list *found = &findings.bodies;

    drop_resolvers(image, found);
    find_unnamed_functions(image, found);
    array_sort(found, compare_body_names);
    keep_wanted(region, image, found);
    for (size_t first = 0; first < found->count;) {
        body_list bodies = bodies_of_function(found, first);
        char *name = name_of_row(image, bodies.items[0]);
        uint32_t row = plan_add_function(plan, name, &bodies, &findings);
        plan->rows.items[row].lacks_debug_data =
            !image_has_dwarf(image) && !body_is_unnamed(bodies.items[0]);
        if (map_get(&findings.also_inlined, text_hash(name)))
            plan_doubt(plan, row,
                       "it is a lower bound: --all leaves inlined calls to their callers, and -r "
                       "counts them");
        array_each (body, &bodies) {
            say_site(*body, text_file_name(image_facts(image)->path));
            plan_body(image, *body, row, plan);
        }
        free(name);
        first += bodies.count;
    }
    findings_free(&findings);
}
