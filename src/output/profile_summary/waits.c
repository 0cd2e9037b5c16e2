/* The longest waits, each under the call that the program made. */
#include "screen.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MOST_WAIT_ROWS = 5,
    WIDEST_THREAD_NAME = 15,
    DEEPEST_IN_LIBC = 32,
    CALLS_SHOWN = 3,
    SMALLEST_WAIT_PERCENT = 1, /* of the run */
};

static bool is_in_libc(const struct profile *profile, uint32_t stack)
{
    uint32_t object = profile->functions.items[profile_leaf(profile, stack)].object;
    const char *file =
        object == PROFILE_NONE ? "" : text_file_name(profile->objects.items[object].path);

    return text_starts_with(file, "libc.so") || text_starts_with(file, "libc-2.") ||
           text_starts_with(file, "libpthread") || text_starts_with(file, "ld-musl");
}

static const char *name_at(const struct profile *profile, uint32_t stack)
{
    return profile->functions.items[profile_leaf(profile, stack)].name;
}

/* The call that the program made, such as sem_wait, and not the futex that it came down to. */
static uint32_t waiting_call(const struct profile *profile, uint32_t stack)
{
    const struct profile_stack *stacks = profile->stacks.items;

    if (strcmp(name_at(profile, stack), PROFILE_KERNEL) == 0 &&
        stacks[stack].parent != PROFILE_NONE)
        stack = stacks[stack].parent;
    for (uint32_t at = stack, steps = 0;
         steps < DEEPEST_IN_LIBC && is_in_libc(profile, at) && stacks[at].parent != PROFILE_NONE;
         steps++) {
        if (!is_in_libc(profile, stacks[at].parent))
            return *name_at(profile, stacks[at].parent) == '[' ? stack : at;
        at = stacks[at].parent;
    }
    return stack;
}

static uint64_t mix(uint64_t hash, uint64_t more)
{
    return (hash ^ more ^ hash >> 29) * 0x9e3779b97f4a7c15U + 1;
}

static int compare_longest_first(const void *left, const void *right)
{
    const struct profile_span *a = left, *b = right;

    return a->amount != b->amount ? COMPARE(b->amount, a->amount)
                                  : COMPARE(a->began_ns, b->began_ns);
}

/* A span for each row: waits of one kind, in the same calls, by threads of one name. */
static profile_spans sum_waits(const struct profile *profile)
{
    uint64_t *names = must_alloc(profile->threads.count, sizeof *names);
    profile_spans waits = {0};
    struct sums rows = {0};

    for (size_t i = 0; i < profile->threads.count; i++)
        names[i] = text_hash(profile->threads.items[i].name);
    array_each (span, &profile->states) {
        if (span->stack == PROFILE_NONE || span->kind == STATE_RUNNABLE)
            continue;

        struct profile_span wait = *span;
        uint64_t key = mix(names[span->thread], span->kind);
        wait.stack = waiting_call(profile, span->stack);
        for (uint32_t at = wait.stack, shown = 0; at != PROFILE_NONE && shown < CALLS_SHOWN;
             at = profile->stacks.items[at].parent, shown++)
            key = mix(key, profile_leaf(profile, at));

        size_t row = sums_add(&rows, key, span->amount);
        if (row >= waits.count)
            array_push(&waits, wait);
        waits.items[row].amount = rows.rows.items[row].amount;
    }
    array_sort(&waits, compare_longest_first);
    sums_free(&rows);
    free(names);
    return waits;
}

/* Callers that do not fit are left out. */
static char *calls_text(const struct profile *profile, uint32_t stack, size_t room)
{
    char *text = NULL;

    for (size_t shown = 0; stack != PROFILE_NONE && shown < CALLS_SHOWN;
         stack = profile->stacks.items[stack].parent, shown++) {
        char *name = text_shortened(name_at(profile, stack), room / 2 - 1);
        char *longer = text ? text_format("%s < %s", text, name) : text_copy(name);
        bool fits = text_width(longer) <= room;

        free(name);
        free(fits ? text : longer);
        if (!fits)
            break;
        text = longer;
    }
    return text;
}

void summarise_waits(const struct profile *profile, const struct screen *screen)
{
    profile_spans waits = sum_waits(profile);
    struct table table = screen_table(screen, 3);

    waits.count = MIN(waits.count, (size_t)MOST_WAIT_ROWS);
    while (waits.count > 0 &&
           waits.items[waits.count - 1].amount < profile->duration_ns / 100 * SMALLEST_WAIT_PERCENT)
        waits.count--;
    if (waits.count == 0) {
        array_free(&waits);
        return;
    }

    table_add_column(&table, "time", ALIGN_RIGHT);
    table_add_column(&table, "state", ALIGN_LEFT);
    table_add_column(&table, "threads", ALIGN_LEFT);
    table_add_column(&table, "in < called from", ALIGN_LEFT);
    screen_heading(screen, profile->regions.count
                               ? "Longest waits (inside the regions, summed over threads)"
                               : "Longest waits (summed over threads)");
    for (size_t row; table_next_row(&table, waits.count, &row);) {
        const struct profile_span *wait = &waits.items[row];
        const char *thread = profile->threads.items[wait->thread].name;

        screen_add_time(&table, wait->amount);
        table_add(&table, profile_state_name(wait->kind));
        table_add_and_free(&table, text_shortened(thread, WIDEST_THREAD_NAME));
        table_add_and_free(&table, calls_text(profile, wait->stack, table.room));
    }
    array_free(&waits);
}
