/* Names and globs: from the bodies that match to rows, and to the pieces of each row. */
#include "binary/region/inline/inlined.h"
#include "parsed.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CANDIDATES = 8 };

struct match {
    const struct body *body;
    uint32_t row;
};
typedef ARRAY(struct match) matches;

int compare_body_names(const void *a, const void *b)
{
    const struct body *left = *(const struct body *const *)a,
                      *right = *(const struct body *const *)b;
    int order = strcmp(left->name, right->name);

    return order ? order : COMPARE(left->entry, right->entry);
}

/* A library's inlined wrapper of another's function would count that function's calls twice. The
 * loader has such wrappers for malloc, and _FORTIFY_SOURCE makes many. */
static bool is_wrapper_in_library(const struct region *region, const struct image *image,
                                  const struct findings *findings, const struct body *body)
{
    const struct image_facts *facts = image_facts(image);

    return !region->object && body->kind == BODY_INLINE &&
           (facts->is_loader || (facts->soname && body->is_artificial)) &&
           map_get(&findings->also_in_libraries, text_hash(body->name));
}

static bool is_wanted(const struct region *region, const struct image *image,
                      const struct map *only, const struct findings *findings,
                      const struct body *body)
{
    return (!only || map_get(only, text_hash(body->name))) && !is_excluded(region, image, body) &&
           !is_wrapper_in_library(region, image, findings, body);
}

static bool find(const struct region *region, struct image *image, enum name_match match,
                 const struct map *only, struct findings *findings, struct error *err)
{
    struct image_query query = {.text = region->name, .match = match};
    body_list *found = &findings->bodies;
    bool has_clone = false;
    size_t kept = 0;

    if (only && !image_defines(image, &query, only))
        return true;
    findings_free(findings);
    *findings = image_investigate(image, &query);
    array_each (body, found) {
        bool is_left_out = region->exclude_clones && (*body)->kind == BODY_CLONE;
        has_clone |= is_left_out;
        if (!is_left_out && is_wanted(region, image, only, findings, *body))
            found->items[kept++] = *body;
    }
    if (has_clone && !kept && match == MATCH_NAME && !region->excluded.count && !only)
        return error_set(err, "%s exists only as compiler-made clones; leave out --exclude-clones",
                         region->text);
    found->count = kept;
    array_sort(found, compare_body_names);
    return true;
}

static bool starts_a_function(const body_list *found, size_t at)
{
    return at == 0 || strcmp(found->items[at]->name, found->items[at - 1]->name) != 0;
}

static bool check_one_function(const struct region *region, const body_list *found,
                               struct error *err)
{
    size_t count = 0, listed = 0;

    for (size_t i = 0; i < found->count; i++)
        count += starts_a_function(found, i);
    if (count <= 1)
        return true;

    error_set(err, "region %s is ambiguous: it may mean", region->text);
    for (size_t i = 0; i < found->count && listed < MOST_CANDIDATES; i++) {
        if (starts_a_function(found, i)) {
            const char *before = listed == 0 ? "" : listed + 1 == count ? " or" : ",";
            error_append(err, "%s %.80s", before, found->items[i]->name);
            listed++;
        }
    }
    if (listed < count)
        error_append(err, " or %zu more", count - listed);
    return error_append(err, "; give the whole name, or a glob for a row each");
}

void say_site(const struct body *body, const char *object)
{
    if (body->kind != BODY_INLINE) {
        say_verbose("%s: 0x%" PRIx64 " in %s", body->symbol ? body->symbol : body->name,
                    body->entry, object);
        return;
    }
    say_verbose("%s: inlined in %s at %s:%u, 0x%" PRIx64 " in %s, %zu address range%s", body->name,
                body->outer->name,
                body->called_from.file ? text_file_name(body->called_from.file) : "?",
                body->called_from.line, body_start(body), object, body->ranges.count,
                body->ranges.count == 1 ? "" : "s");
}

/* Sites that compare equal are copies of one function in one outer function. */
static int compare_sites(const void *a, const void *b)
{
    const struct match *left = a, *right = b;
    struct source_position one = left->body->declared, other = right->body->declared;

    if (left->body->outer->entry != right->body->outer->entry)
        return COMPARE(left->body->outer->entry, right->body->outer->entry);
    if (left->row != right->row)
        return COMPARE(left->row, right->row);
    if (left->body->is_resumption != right->body->is_resumption)
        return COMPARE(left->body->is_resumption, right->body->is_resumption);
    if (!one.line && !other.line)
        return strcmp(left->body->signature, right->body->signature);
    if (one.line != other.line)
        return COMPARE(one.line, other.line);
    if (one.column != other.column)
        return COMPARE(one.column, other.column);
    return strcmp(one.file ? one.file : "", other.file ? other.file : "");
}

/* `parts` holds each row's .part bodies. */
static void plan_sites(struct image *image, matches *sites, const body_list *parts,
                       struct region_plan *plan)
{
    struct outer_function outer = {0};
    body_list group = {0};
    bool is_usable = false;

    array_sort(sites, compare_sites);
    array_each (site, sites) {
        array_push(&group, site->body);
        if (site + 1 < sites->items + sites->count && compare_sites(site, site + 1) == 0)
            continue;
        if (outer.body != site->body->outer) {
            outer_release(&outer);
            is_usable = outer_study(&outer, image, site->body->outer);
        }
        if (is_usable)
            doubt_recursion_of_sites(plan, site->row, &outer, &group);
        if (is_usable && site->body->is_resumption)
            coroutine_plan_inlined(&outer, &group, site->row, plan);
        else if (is_usable)
            plan_inlined(&outer, &group, &parts[site->row], site->row, plan);
        else
            plan_doubt_undecoded(plan, site->row, site->body->outer);
        group.count = 0;
    }
    outer_release(&outer);
    array_free(&group);
}

/* The standard has their overloads call each other. */
static bool is_allocation_operator(const char *name)
{
    return strcmp(name, "operator new") == 0 || strcmp(name, "operator new[]") == 0 ||
           strcmp(name, "operator delete") == 0 || strcmp(name, "operator delete[]") == 0;
}

body_list bodies_of_function(const body_list *found, size_t first)
{
    size_t end = first + 1;

    while (end < found->count && !starts_a_function(found, end))
        end++;
    return (body_list){.items = found->items + first, .count = end - first};
}

uint32_t plan_add_function(struct region_plan *plan, const char *name, const body_list *bodies,
                           const struct findings *findings)
{
    const char *function = bodies->items[0]->name;
    const char *doubt = findings_doubt(findings, function);
    uint32_t row = plan_add_row(plan, name);

    if (doubt)
        plan_doubt_events(plan, row, "%s", doubt);
    if (is_allocation_operator(function))
        plan->rows.items[row].counting = COUNT_OUTERMOST;
    coroutine_choose_counting(plan, row, bodies);
    return row;
}

static bool is_passed_call(const struct region_row *row, const struct body *body)
{
    return row->counting == COUNT_OUTERMOST && body->parent &&
           strcmp(body->parent->name, body->name) == 0;
}

static void check_debug_data(struct image *image, const body_list *bodies, uint32_t row,
                             struct region_plan *plan)
{
    array_each (each, bodies) {
        const struct body *body = *each;
        if (body->kind == BODY_INLINE || (body->kind == BODY_IFUNC && bodies->count > 1) ||
            body_is_unnamed(body) || image_describes(image, body))
            continue;
        plan->rows.items[row].lacks_debug_data = true;
        if (body->kind == BODY_PART && !body->is_resumption)
            plan_doubt(plan, row,
                       "its first lines may be inlined in its callers, which only "
                       "debug data (-g) would show");
    }
}

static void plan_out_of_line(struct image *image, const struct findings *findings,
                             const struct body *body, uint32_t row, struct region_plan *plan)
{
    array_each (shared, &findings->shared) {
        if (shared->body == body) {
            plan_shared_body(image, shared, row, plan);
            return;
        }
    }
    plan_body(image, body, row, plan);
}

/* Inline sites are only listed, to be planned one outer function at a time. */
static void plan_bodies(struct image *image, const struct findings *findings,
                        const body_list *bodies, uint32_t index, matches *sites, body_list *parts,
                        struct region_plan *plan)
{
    array_each (each, bodies) {
        const struct region_row *row = &plan->rows.items[index];
        const struct body *body = *each;
        say_site(body, text_file_name(image_facts(image)->path));
        array_push(&plan->bodies, body);
        if (coroutine_leaves_out(row, body) || is_passed_call(row, body))
            continue;

        if (body->kind == BODY_INLINE)
            array_push(sites, (struct match){body, index});
        else if (body->kind == BODY_IFUNC)
            array_push(&plan->resolvers,
                       (struct region_resolver){body->entry, index, row->counting});
        else
            plan_out_of_line(image, findings, body, index, plan);
        if (body->kind == BODY_PART && !body->is_resumption)
            array_push(parts, body);
    }
}

static void plan_rows(struct image *image, const struct findings *findings, const char *only_row,
                      const struct map *in_executable, struct region_plan *plan)
{
    const body_list *found = &findings->bodies;
    body_list *parts = must_alloc(found->count, sizeof *parts);
    matches sites = {0};

    for (size_t first = 0; first < found->count;) {
        body_list bodies = bodies_of_function(found, first);
        const char *name = bodies.items[0]->name;
        const struct body *caller = in_executable ? map_get(in_executable, text_hash(name)) : NULL;
        uint32_t row = plan_add_function(plan, only_row ? only_row : name, &bodies, findings);
        if (caller && caller->is_artificial)
            plan->rows.items[row].counting = COUNT_OUTERMOST;
        check_debug_data(image, &bodies, row, plan);
        plan_bodies(image, findings, &bodies, row, &sites, &parts[row], plan);
        /* For a glob's rows it is too slow, but templates lose calls the most. */
        if (only_row || strchr(bodies.items[0]->signature, '<'))
            doubt_removed_calls_of(plan, row, image, &bodies);
        first += bodies.count;
    }
    plan_sites(image, &sites, parts, plan);
    map_each (entry, &findings->also_in_libraries)
        map_put(&plan->also_in_libraries, entry->key, entry->value);

    for (size_t i = 0; i < found->count; i++)
        array_free(&parts[i]);
    free(parts);
    array_free(&sites);
}

/* OBJECT:ADDRESS, which is how --all writes a function that has no name. */
static void find_by_address(const struct region *region, struct image *image, body_list *found)
{
    char *end = NULL;
    uint64_t address = strtoull(region->name, &end, 16);
    const struct body *body = *end ? NULL : image_body_at(image, address);

    if (body && body->entry == address)
        array_push(found, body);
}

/* `only` has the names that may be found, or is NULL. */
static bool resolve_name(const struct region *region, struct image *image, const struct map *only,
                         struct region_plan *plan, struct error *err)
{
    bool is_glob = region->form == FORM_GLOB;
    struct findings findings = {0};
    bool ok = true;

    if (!is_glob && text_starts_with(region->name, "0x"))
        find_by_address(region, image, &findings.bodies);
    /* Brackets may be part of a name, as in Go's generics. */
    else if (!is_glob || !strpbrk(region->name, "*?"))
        ok = find(region, image, MATCH_NAME, only, &findings, err);
    if (ok && !findings.bodies.count && (is_glob || region->match_substrings))
        ok = find(region, image, is_glob ? MATCH_GLOB : MATCH_SUBSTRING, only, &findings, err);
    ok = ok && (is_glob || check_one_function(region, &findings.bodies, err));
    if (ok)
        plan_rows(image, &findings, is_glob ? NULL : region->text, only, plan);
    findings_free(&findings);
    return ok;
}

bool region_resolve(const struct region *region, struct image *image, struct region_plan *plan,
                    struct error *err)
{
    if (region->form == FORM_RANGE)
        return resolve_range(region, image, plan, err);
    if (region->form != FORM_ALL)
        return resolve_name(region, image, NULL, plan, err);
    resolve_all(region, image, plan);
    return true;
}

bool region_resolve_beside(const struct region *region, struct image *library,
                           const struct region_plan *of_executable, struct region_plan *plan,
                           struct error *err)
{
    return !of_executable->also_in_libraries.count || !region_may_be_in(region, library, false) ||
           resolve_name(region, library, &of_executable->also_in_libraries, plan, err);
}

bool region_may_be_hidden(const struct region *region, const struct region_plan *of_library,
                          struct image *executable)
{
    if (region->form != FORM_NAME || region->object || !of_library->bodies.count)
        return false;

    const char *name = of_library->bodies.items[0]->name, *scope_end = strstr(name, "::");
    if (!scope_end || strncmp(region->name, name, (size_t)(scope_end - name)) == 0)
        return false;
    array_each (body, &of_library->bodies)
        if ((*body)->symbol && (strcmp((*body)->symbol, region->name) == 0 ||
                                image_imports(executable, (*body)->symbol)))
            return false;
    return !image_has_dwarf(executable);
}

void region_allow_for_interposer(struct region_plan *plan, struct image *other)
{
    struct map interposed = {0};
    struct address_range code;

    if (!image_imports(other, "dlsym") && !image_imports(other, "dlvsym"))
        return;
    array_each (body, &plan->bodies)
        if ((*body)->kind != BODY_INLINE && (*body)->symbol &&
            image_symbol(other, (*body)->symbol, &code))
            map_put(&interposed, (*body)->entry, plan);
    array_each (probe, &plan->probes)
        if ((probe->action.op == PROBE_ENTER || probe->action.op == PROBE_ENTER_LOOP) &&
            map_get(&interposed, probe->address))
            probe->action.op = PROBE_ENTER_PART;
    array_each (resolver, &plan->resolvers)
        if (map_get(&interposed, resolver->address))
            resolver->counting = COUNT_OUTERMOST;
    map_free(&interposed);
}
