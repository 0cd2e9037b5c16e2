/* Folded stacks, merged by name and in byte order, without holding the lines in memory.
 *
 * A function has two keys: "name" for a line that ends in it, and "name;" for the lines that go on
 * through it. A walk that takes each node's keys in sorted order meets the lines in theirs. */
#include "format.h"
#include "tree.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ENDS_HERE, GOES_ON, KEYS_A_FUNCTION };

struct key {
    char *text;
    uint32_t rank; /* equal texts have equal ranks */
};

struct visit {
    const struct key *key;
    uint32_t stack;
    size_t line_length; /* before the key */
};

struct walk {
    const struct profile *profile;
    struct tree_node *nodes;
    struct key *keys;
    ARRAY(struct visit) pending; /* the next is the last */
    struct bytes line;
};

static char *folded_name(const char *name)
{
    char *shown = text_printable(*name ? name : PROFILE_UNKNOWN);

    for (char *at = shown; (at = strchr(at, ';'));)
        *at = ':';
    return shown;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(struct key *const *)a)->text, (*(struct key *const *)b)->text);
}

static struct key *make_keys(const struct profile *profile)
{
    size_t count = KEYS_A_FUNCTION * profile->functions.count;
    struct key *keys = must_alloc(count, sizeof *keys);
    struct key **sorted = must_alloc(count, sizeof *sorted);

    for (size_t i = 0; i < count; i += KEYS_A_FUNCTION) {
        char *name = folded_name(profile->functions.items[i / KEYS_A_FUNCTION].name);
        keys[i + ENDS_HERE].text = name;
        keys[i + GOES_ON].text = text_format("%s;", name);
    }
    for (size_t i = 0; i < count; i++)
        sorted[i] = &keys[i];
    qsort(sorted, count, sizeof *sorted, compare_keys);
    for (size_t i = 1; i < count; i++)
        sorted[i]->rank = sorted[i - 1]->rank + (compare_keys(&sorted[i - 1], &sorted[i]) != 0);
    free(sorted);
    return keys;
}

static void push_children(struct walk *walk, uint32_t parent)
{
    for (uint32_t stack = walk->nodes[parent].first_child; stack != PROFILE_NONE;
         stack = walk->nodes[stack].next_sibling) {
        const struct key *keys =
            &walk->keys[(size_t)KEYS_A_FUNCTION * profile_leaf(walk->profile, stack)];

        if (walk->nodes[stack].self)
            array_push(&walk->pending, (struct visit){&keys[ENDS_HERE], stack, walk->line.size});
        if (walk->nodes[stack].first_child != PROFILE_NONE)
            array_push(&walk->pending, (struct visit){&keys[GOES_ON], stack, walk->line.size});
    }
}

static int compare_last_first(const void *a, const void *b)
{
    return COMPARE(((const struct visit *)b)->key->rank, ((const struct visit *)a)->key->rank);
}

/* Takes every pending visit that spells the same as the next. */
static void take_next(struct walk *walk, FILE *out)
{
    size_t end = walk->pending.count, start = end - 1;
    struct visit next = walk->pending.items[start];
    uint64_t samples = 0;

    while (start > 0 && walk->pending.items[start - 1].line_length == next.line_length &&
           walk->pending.items[start - 1].key->rank == next.key->rank)
        start--;
    walk->line.size = next.line_length;
    bytes_put(&walk->line, next.key->text, strlen(next.key->text));

    for (size_t i = start; i < end; i++) {
        uint32_t stack = walk->pending.items[i].stack;
        if ((next.key - walk->keys) % KEYS_A_FUNCTION == GOES_ON)
            push_children(walk, stack);
        else
            samples += walk->nodes[stack].self;
    }
    if (samples) {
        fwrite(walk->line.at, 1, walk->line.size, out);
        fprintf(out, " %" PRIu64 "\n", samples);
    }

    struct visit *children = walk->pending.items + start;
    size_t count = walk->pending.count - end;
    memmove(children, walk->pending.items + end, count * sizeof *children);
    qsort(children, count, sizeof *children, compare_last_first);
    walk->pending.count = start + count;
}

void profile_write_folded(const struct profile *profile, FILE *out)
{
    struct walk walk = {profile, tree_of_samples(profile), .keys = make_keys(profile)};

    push_children(&walk, (uint32_t)profile->stacks.count);
    array_sort(&walk.pending, compare_last_first);
    while (walk.pending.count > 0)
        take_next(&walk, out);

    for (size_t i = 0; i < KEYS_A_FUNCTION * profile->functions.count; i++)
        free(walk.keys[i].text);
    free(walk.keys);
    free(walk.nodes);
    free(walk.line.at);
    array_free(&walk.pending);
}
