/* The data of the differential flame graph: one tree for both profiles, and the samples that each
 * had in each node. difference.js shows it. */
#include "output/html.h"

#include "facts.h"
#include "tree_columns.h"

static void put_side(struct json *json, const char *key, const struct profile *profile,
                     const char *name)
{
    json_open(json, key, '{', JSON_ONE_LINE);
    json_put_text(json, "name", name);
    facts_put_run(json, profile);
    json_close(json, '}');
}

static void put_samples(FILE *out, const char *name, const struct profile *profile,
                        const uint32_t *nodes, const uint32_t *places, size_t place_count)
{
    column counts = {.items = must_alloc(place_count, sizeof(uint64_t)), .count = place_count};

    array_each (sample, &profile->samples)
        counts.items[places[nodes[sample->stack]]]++;
    document_put_column(out, name, &counts);
}

static void put_trees(FILE *out, const struct profile *base, const struct profile *changed,
                      const uint32_t *numbers)
{
    struct call_tree tree = {0};
    /* A function that only one build inlines is still the same function. */
    uint32_t *base_nodes = tree_add(&tree, base, numbers, INLINES_AS_CALLS);
    uint32_t *changed_nodes =
        tree_add(&tree, changed, numbers + base->functions.count, INLINES_AS_CALLS);
    size_t place_count = 1 + tree.nodes.count;
    uint32_t *places = tree_put(out, &tree);

    put_samples(out, "base.samples", base, base_nodes, places, place_count);
    put_samples(out, "new.samples", changed, changed_nodes, places, place_count);
    free(base_nodes);
    free(changed_nodes);
    free(places);
}

void html_write_difference(const struct profile *base, const char *base_name,
                           const struct profile *changed, const char *changed_name, FILE *out)
{
    borrowed_texts names = {0}, distinct = {0};
    struct facts facts;

    array_each (function, &base->functions)
        array_push(&names, function->name);
    array_each (function, &changed->functions)
        array_push(&names, function->name);
    uint32_t *numbers = names_number(&names, &distinct);

    facts_open(&facts);
    put_side(&facts.json, "base", base, base_name);
    put_side(&facts.json, "new", changed, changed_name);
    json_put_texts(&facts.json, "functions", &distinct, JSON_ONE_LINE);

    document_begin(out, "difference");
    document_put_facts(out, &facts);
    put_trees(out, base, changed, numbers);
    document_end(out);
    free(numbers);
    array_free(&distinct);
    array_free(&names);
}
