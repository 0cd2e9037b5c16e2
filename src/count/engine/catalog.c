#include "count/engine/catalog.h"

#include "count/engine/hooks/search.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What is known of one image. */
struct entry {
    struct map plans;     /* by region, and by the executable's plan if they add to one */
    struct map functions; /* plans, by row and address */
    struct map planners;  /* by row: the index of the region that has its probes */
    struct map resolvers; /* by row: one of its ifuncs */
    bool has_hooks;
    hook_places hooks;
};

/* Names that share a hash take the keys that follow it. */
static uint32_t row_named(struct catalog *catalog, const char *name, size_t region)
{
    uint64_t key = text_hash(name);

    for (uint32_t row; (row = map_get_index(&catalog->rows_by_name, key)) != NO_INDEX; key++)
        if (strcmp(catalog->rows.items[row].name, name) == 0)
            return row;

    uint32_t row = (uint32_t)catalog->rows.count;
    array_push(&catalog->rows, {.name = text_copy(name), .region = region});
    map_put_index(&catalog->rows_by_name, key, row);
    return row;
}

void catalog_init(struct catalog *catalog, struct region *const *regions, size_t count,
                  const char *whole_program)
{
    *catalog = (struct catalog){.regions = regions, .region_count = count};
    catalog->is_found = must_alloc(count, sizeof *catalog->is_found);
    for (size_t i = 0; i < count; i++)
        if (!region_is_glob(regions[i]))
            row_named(catalog, region_text(regions[i]), i);
    if (count == 0)
        array_push(&catalog->rows, {.name = text_copy(whole_program), .is_found = true});
}

static void free_plans(struct map *plans)
{
    map_each (plan, plans) {
        region_plan_free(plan->value);
        free(plan->value);
    }
    map_free(plans);
}

void catalog_free(struct catalog *catalog)
{
    map_each (item, &catalog->entries) {
        struct entry *entry = item->value;
        free_plans(&entry->plans);
        free_plans(&entry->functions);
        map_free(&entry->planners);
        map_free(&entry->resolvers);
        array_free(&entry->hooks);
        free(entry);
    }
    map_free(&catalog->entries);
    map_free(&catalog->rows_by_name);
    array_each (row, &catalog->rows) {
        free(row->name);
        free(row->doubt);
    }
    array_free(&catalog->rows);
    free(catalog->is_found);
}

void catalog_note_flaw(struct catalog *catalog, const struct error *flaw)
{
    if (!catalog->has_flaw)
        catalog->flaw = *flaw;
    catalog->has_flaw = true;
}

static struct entry *entry_of(struct catalog *catalog, const struct image *image)
{
    struct entry *entry = map_get(&catalog->entries, (uintptr_t)image);

    if (!entry) {
        entry = must_alloc(1, sizeof *entry);
        map_put(&catalog->entries, (uintptr_t)image, entry);
    }
    return entry;
}

/* A row keeps its first doubt, unless a later one is about the events too. */
static void doubt_row(struct row *row, const char *doubt, bool is_of_events)
{
    if (!doubt || (row->doubt && is_of_events <= row->doubts_events))
        return;
    free(row->doubt);
    row->doubt = text_copy(doubt);
    row->doubts_events = is_of_events;
}

/* A library's function can be inlined only within the library, whose callers are another matter. */
static void adopt_row(struct row *row, const struct region_row *found, const struct module *module)
{
    row->is_found = true;
    row->is_resumed |= found->is_resumed;
    doubt_row(row, found->doubt, found->doubts_events);
    if (found->lacks_debug_data && module->is_executable)
        doubt_row(row,
                  "it is a lower bound: without debug data (-g), inlined calls and their events "
                  "cannot be seen",
                  false);
}

/* A glob may find a function that was also asked for by name. The first region keeps the row. */
static void adopt_rows(struct catalog *catalog, const struct module *module,
                       struct region_plan *plan, size_t region)
{
    struct entry *entry = entry_of(catalog, module->image);
    const struct region *asked = catalog->regions[region];
    uint32_t *rows = must_alloc(plan->rows.count, sizeof *rows);
    size_t kept = 0;

    for (size_t i = 0; i < plan->rows.count; i++) {
        const struct region_row *found = &plan->rows.items[i];
        rows[i] =
            row_named(catalog, region_is_glob(asked) ? found->name : region_text(asked), region);
        if (map_index_for(&entry->planners, rows[i], region) == region)
            adopt_row(&catalog->rows.items[rows[i]], found, module);
    }
    array_each (probe, &plan->probes) {
        bool has_row = probe_op_has_region(probe->action.op);
        probe->action.region = has_row ? rows[probe->action.region] : 0;
        if (!has_row || map_get_index(&entry->planners, probe->action.region) == region)
            plan->probes.items[kept++] = *probe;
    }
    plan->probes.count = kept;
    array_each (resolver, &plan->resolvers) {
        resolver->row = rows[resolver->row];
        map_put(&entry->resolvers, resolver->row, resolver);
    }
    free(rows);
}

static bool check_room(const struct catalog *catalog, const struct region_plan *plan,
                       struct error *err)
{
    return catalog->rows.count + plan->rows.count <= CATALOG_MOST_ROWS ||
           error_set(err, "at most %d functions can be measured in one run", CATALOG_MOST_ROWS);
}

static bool check_sequences(const struct module *module, const struct region_plan *plan,
                            struct error *err)
{
    const struct image_facts *facts = image_facts(module->image);
    struct instruction insn;

    array_each (probe, &plan->probes)
        if (facts->has_restartable_sequences &&
            module_decode(module, module->bias + probe->address, &insn) &&
            image_is_restartable(module->image, (struct address_range){
                                                    probe->address, probe->address + insn.length}))
            return error_set(err,
                             "cannot measure %.200s: a probe at %#" PRIx64 " in %s would break a "
                             "restartable sequence (rseq); measure its caller, and leave it out of "
                             "a glob or --all with --exclude",
                             plan->rows.items[probe->action.region].name, probe->address,
                             facts->path);
    return true;
}

/* A file is read again once it has been renamed, or its mode has changed. */
static bool is_first_executable(const struct catalog *catalog, const struct image *image)
{
    const struct image *first = catalog->first_executable;
    const char *id = image_facts(image)->build_id;
    const char *first_id = first ? image_facts(first)->build_id : NULL;

    return image == first || (id && first_id && strcmp(id, first_id) == 0);
}

static bool is_worth_a_look(const struct catalog *catalog, const struct module *module,
                            const struct region *region)
{
    if (module->is_vdso && !region_asks_for_vdso(region))
        return false;
    /* Addresses are of the program that the user named, not of whatever it starts. */
    bool may_mean_this = is_first_executable(catalog, module->image) || region_is_glob(region);
    return region_may_be_in(region, module->image, module->is_executable && may_mean_this);
}

static struct region_plan *plan_of(struct catalog *catalog, const struct module *module,
                                   size_t region, const struct region_plan *of_executable)
{
    struct entry *entry = entry_of(catalog, module->image);
    const struct region *asked = catalog->regions[region];
    uint64_t key = of_executable ? (uintptr_t)of_executable : region;
    struct region_plan *plan = map_get(&entry->plans, key);
    struct error err;

    if (module->is_executable && !catalog->first_executable)
        catalog->first_executable = module->image;
    if (!is_worth_a_look(catalog, module, asked))
        return NULL;
    if (!plan) {
        plan = must_alloc(1, sizeof *plan);
        map_put(&entry->plans, key, plan);
        bool ok = of_executable
                      ? region_resolve_beside(asked, module->image, of_executable, plan, &err)
                      : region_resolve(asked, module->image, plan, &err);
        if (!ok || !check_room(catalog, plan, &err) || !check_sequences(module, plan, &err)) {
            catalog_note_flaw(catalog, &err);
            region_plan_free(plan);
            *plan = (struct region_plan){0};
        }
        adopt_rows(catalog, module, plan, region);
    }
    if (!plan->rows.count)
        return NULL;
    catalog->is_found[region] = true;
    return plan;
}

const struct region_plan *catalog_plan(struct catalog *catalog, const struct module *module,
                                       size_t region, const struct space *space)
{
    const struct module *executable = space->modules.items;

    if (module->is_executable || !executable->is_executable)
        return plan_of(catalog, module, region, NULL);

    const struct region *asked = catalog->regions[region];
    const struct region_plan *own = plan_of(catalog, executable, region, NULL);
    struct region_plan *plan =
        own && !own->also_in_libraries.count ? NULL : plan_of(catalog, module, region, own);

    array_each (other, &space->modules)
        if (plan && !region_object(asked) && !other->is_executable && other->image != module->image)
            region_allow_for_interposer(plan, other->image);
    if (plan && !own && region_may_be_hidden(asked, plan, executable->image))
        doubt_row(&catalog->rows.items[row_named(catalog, region_text(asked), region)],
                  "it was found in a library, with more scopes; without debug data (-g), the "
                  "program's own inlined function of that name cannot be seen",
                  true);
    return plan;
}

static void doubt_shared_implementation(struct row *row, struct image *image, uint64_t resolver,
                                        uint64_t address)
{
    char *others = image_ifuncs_sharing(image, resolver, address);
    char *doubt =
        others ? text_format("its implementation also takes the calls of %s", others) : NULL;

    doubt_row(row, doubt, true);
    free(doubt);
    free(others);
}

const struct region_plan *catalog_plan_function(struct catalog *catalog,
                                                const struct module *module, uint64_t address,
                                                uint32_t row)
{
    enum { FIRST_PIECE = 1 << 30 }; /* above any that a region's own plan uses */
    struct entry *entry = entry_of(catalog, module->image);
    uint64_t key = (uint64_t)row << 40 ^ address;
    struct region_plan *plan = map_get(&entry->functions, key);
    const struct region_resolver *resolver = map_get(&entry->resolvers, row);
    struct error err;

    if (plan)
        return plan;
    plan = must_alloc(1, sizeof *plan);
    plan->piece_count = FIRST_PIECE + (uint32_t)entry->functions.count;
    array_push(&plan->rows, {.name = text_copy(catalog->rows.items[row].name),
                             .counting = resolver ? resolver->counting : COUNT_ENTRIES});
    if (resolver)
        doubt_shared_implementation(&catalog->rows.items[row], module->image, resolver->address,
                                    address);
    map_put(&entry->functions, key, plan);
    if (!region_plan_function(module->image, address, 0, plan, &err) ||
        !check_sequences(module, plan, &err)) {
        catalog_note_flaw(catalog, &err);
        plan->probes.count = 0;
    }
    array_each (probe, &plan->probes)
        probe->action.region = probe_op_has_region(probe->action.op) ? row : 0;
    return plan;
}

const hook_places *catalog_hooks(struct catalog *catalog, const struct module *module,
                                 unsigned hooks)
{
    struct entry *entry = entry_of(catalog, module->image);

    if (!entry->has_hooks && !module->is_vdso)
        hooks_find(module->image, module->is_executable, hooks, &entry->hooks);
    entry->has_hooks = true;
    return &entry->hooks;
}
