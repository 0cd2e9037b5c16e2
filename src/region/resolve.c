/* Names and globs: from the bodies that match to rows, and to the pieces of each row. */
#include "plan.h"
#include "text.h"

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

static bool find(const struct region *region, struct image *image, enum name_match match,
                 body_list *found, struct error *err)
{
    struct image_query query = {.text = region->name, .match = match};
    size_t kept = 0;

    if (!image_find(image, &query, found, err))
        return false;
    array_each (body, found)
        if ((!region->exclude_clones || (*body)->kind != BODY_CLONE) &&
            !is_excluded(region, image, *body))
            found->items[kept++] = *body;
    if (found->count && !kept && match == MATCH_NAME && !region->excluded.count)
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
    uint64_t address = body->entry || !body->ranges.count ? body->entry : body->ranges.items->start;
    say_verbose("%s: inlined in %s at %s:%u, 0x%" PRIx64 " in %s, %zu address range%s", body->name,
                body->host->name,
                body->called_from.file ? text_file_name(body->called_from.file) : "?",
                body->called_from.line, address, object, body->ranges.count,
                body->ranges.count == 1 ? "" : "s");
}

/* Sites that compare equal are copies of one function in one host. */
static int compare_sites(const void *a, const void *b)
{
    const struct match *left = a, *right = b;
    struct source_position one = left->body->declared, other = right->body->declared;

    if (left->body->host->entry != right->body->host->entry)
        return COMPARE(left->body->host->entry, right->body->host->entry);
    if (left->row != right->row)
        return COMPARE(left->row, right->row);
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
    struct host host = {0};
    body_list group = {0};
    bool is_usable = false;

    array_sort(sites, compare_sites);
    array_each (site, sites) {
        array_push(&group, site->body);
        if (site + 1 < sites->items + sites->count && compare_sites(site, site + 1) == 0)
            continue;
        if (host.body != site->body->host) {
            host_release(&host);
            is_usable = host_study(&host, image, site->body->host);
        }
        if (is_usable)
            plan_inlined(&host, &group, &parts[site->row], site->row, plan);
        else
            plan_doubt_undecoded(plan, site->row, site->body->host);
        group.count = 0;
    }
    host_release(&host);
    array_free(&group);
}

static void plan_rows(struct image *image, const body_list *found, const char *only_row,
                      struct region_plan *plan)
{
    const char *object = text_file_name(image_facts(image)->path);
    body_list *parts = must_alloc(found->count, sizeof *parts);
    matches sites = {0};
    uint32_t row = 0;

    for (size_t i = 0; i < found->count; i++) {
        const struct body *body = found->items[i];
        if (starts_a_function(found, i))
            row = plan_add_row(plan, only_row ? only_row : body->name);
        say_site(body, object);
        array_push(&plan->bodies, body);

        if (body->kind == BODY_INLINE)
            array_push(&sites, (struct match){body, row});
        else if (body->kind == BODY_IFUNC)
            array_push(&plan->resolvers, (struct region_resolver){body->entry, row});
        else
            plan_body(image, body, row, plan);

        if (body->kind == BODY_PART)
            array_push(&parts[row], body);
        if (body->kind == BODY_PART && !image_has_dwarf(image))
            plan_doubt(plan, row,
                       "its first lines may be inlined in its callers, which only "
                       "debug data (-g) would show");
    }
    plan_sites(image, &sites, parts, plan);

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

static bool resolve_name(const struct region *region, struct image *image, struct region_plan *plan,
                         struct error *err)
{
    bool is_glob = region->form == FORM_GLOB;
    body_list found = {0};
    bool ok = true;

    if (!is_glob && text_starts_with(region->name, "0x"))
        find_by_address(region, image, &found);
    /* Brackets may be part of a name, as in Go's generics. */
    else if (!is_glob || !strpbrk(region->name, "*?"))
        ok = find(region, image, MATCH_NAME, &found, err);
    if (ok && !found.count && (is_glob || region->match_substrings))
        ok = find(region, image, is_glob ? MATCH_GLOB : MATCH_SUBSTRING, &found, err);
    ok = ok && (is_glob || check_one_function(region, &found, err));
    if (ok)
        plan_rows(image, &found, is_glob ? NULL : region->text, plan);
    array_free(&found);
    return ok;
}

bool region_resolve(const struct region *region, struct image *image, struct region_plan *plan,
                    struct error *err)
{
    if (region->form == FORM_RANGE)
        return resolve_range(region, image, plan, err);
    if (region->form == FORM_ALL)
        return resolve_all(region, image, plan, err);
    return resolve_name(region, image, plan, err);
}
