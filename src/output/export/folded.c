/* Folded stacks, merged by name and in byte order, without holding the lines in memory.
 *
 * A function has two keys: "name" for a line that ends in it, and "name;" for the lines that go on
 * through it. A walk that takes each node's keys in sorted order meets the lines in theirs. */
#include "base/buffer.h"
#include "output/export.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct folding {
    struct call_tree tree; /* a label indexes the keys */
    text_list keys;        /* each that goes on is followed by the one that ends */
};

static char *folded_name(const char *name)
{
    char *shown = text_printable(*name ? name : PROFILE_UNKNOWN);

    for (char *at = shown; (at = strchr(at, ';'));)
        *at = ':';
    return shown;
}

/* Returns each stack's key that goes on. */
static uint32_t *make_keys(const struct profile *profile, text_list *keys)
{
    borrowed_texts names = {0}, distinct = {0};
    uint32_t *labels = must_alloc(profile->stacks.count, sizeof *labels);

    array_each (function, &profile->functions)
        array_push(&names, folded_name(function->name));

    uint32_t *numbers = names_number(&names, &distinct);
    for (uint32_t stack = 0; stack < profile->stacks.count; stack++)
        labels[stack] = 2 * numbers[profile_leaf(profile, stack)];
    array_each (name, &distinct) {
        array_push(keys, text_format("%s;", *name));
        array_push(keys, text_copy(*name));
    }
    array_each (name, &names)
        free((char *)*name);
    array_free(&names);
    array_free(&distinct);
    free(numbers);
    return labels;
}

/* A node's own weight goes under the key that ends: in a new sibling, if it has children. */
static void add_line_ends(struct call_tree *tree)
{
    for (size_t i = tree->nodes.count; i-- > 0;) {
        struct call_node node = tree->nodes.items[i];

        if (node.last_child == NO_INDEX)
            tree->nodes.items[i].label++;
        if (node.last_child == NO_INDEX || node.self == 0)
            continue;

        uint32_t end = call_tree_add(tree, node.parent, node.label + 1);
        tree->nodes.items[end].self = node.self;
        tree->nodes.items[i].self = 0;
    }
}

static const char *key_of(const struct folding *folding, uint32_t node)
{
    return folding->keys.items[folding->tree.nodes.items[node].label];
}

static int compare_keys(uint32_t a, uint32_t b, const void *folding)
{
    return strcmp(key_of(folding, a), key_of(folding, b));
}

static void write_lines(const struct folding *folding, FILE *out)
{
    uint32_t *order = call_tree_order(&folding->tree, compare_keys, folding);
    size_t *lengths = must_alloc(PROFILE_DEEPEST_STACK + 1, sizeof *lengths); /* above each depth */
    byte_buffer line = {0};

    for (size_t i = 0; i < folding->tree.nodes.count; i++) {
        const struct call_node *node = &folding->tree.nodes.items[order[i]];
        const char *key = key_of(folding, order[i]);

        line.count = lengths[node->depth];
        buffer_append(&line, key, strlen(key));
        lengths[node->depth + 1] = line.count;
        if (node->self) {
            fwrite(line.items, 1, line.count, out);
            fprintf(out, " %" PRIu64 "\n", node->self);
        }
    }
    free(line.items);
    free(lengths);
    free(order);
}

void export_folded(const struct profile *profile, FILE *out)
{
    struct folding folding = {0};
    uint32_t *labels = make_keys(profile, &folding.keys);

    profile_add_to_tree(profile, labels, &folding.tree);
    map_free(&folding.tree.by_parent_and_label);
    add_line_ends(&folding.tree);
    write_lines(&folding, out);
    call_tree_free(&folding.tree);
    text_list_free(&folding.keys);
    free(labels);
}
