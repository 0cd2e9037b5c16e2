/* Where the threads' time went. */
#include "screen.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREAD_ROWS = 8 };

static const char *const state_titles[THREAD_STATES] = {
    [STATE_ON_CPU] = "on CPU",   [STATE_RUNNABLE] = "runnable", [STATE_ASLEEP] = "asleep",
    [STATE_BLOCKED] = "blocked", [STATE_WAITING] = "waiting",   [STATE_UNKNOWN] = "unknown",
};

/* One thread, all those of one name, or all that are left over. */
struct group {
    const struct profile_thread *first; /* NULL for the left-overs */
    uint64_t threads, samples, lifetime_ns;
    struct state_times times;
};
typedef ARRAY(struct group) group_list;

static void merge(struct group *into, const struct group *from)
{
    into->threads += from->threads;
    into->samples += from->samples;
    into->lifetime_ns += from->lifetime_ns;
    for (size_t state = 0; state < THREAD_STATES; state++)
        into->times.ns[state] += from->times.ns[state];
}

static int compare_names(const void *left, const void *right)
{
    const struct group *a = left, *b = right;

    return strcmp(a->first->name, b->first->name);
}

static int compare_busiest_first(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    int order = COMPARE(b->times.ns[STATE_ON_CPU], a->times.ns[STATE_ON_CPU]);

    if (!order)
        order = COMPARE(b->samples, a->samples);
    return order ? order : COMPARE(a->first, b->first);
}

static void merge_by_name(group_list *groups)
{
    size_t kept = 0;

    array_sort(groups, compare_names);
    array_each (group, groups) {
        if (kept > 0 && compare_names(&groups->items[kept - 1], group) == 0)
            merge(&groups->items[kept - 1], group);
        else
            groups->items[kept++] = *group;
    }
    groups->count = kept;
}

/* The profile must have a thread. */
static group_list make_groups(const struct profile *profile)
{
    size_t count = profile->threads.count;
    group_list groups = {must_alloc(count, sizeof *groups.items), count, count};
    struct state_times *times = profile_thread_times(profile);

    for (size_t i = 0; i < count; i++) {
        const struct profile_thread *thread = &profile->threads.items[i];
        groups.items[i] =
            (struct group){thread, 1, 0, thread->ended_ns - thread->began_ns, times[i]};
    }
    free(times);
    array_each (sample, &profile->samples)
        groups.items[sample->thread].samples++;

    if (groups.count > MOST_THREAD_ROWS)
        merge_by_name(&groups);
    array_sort(&groups, compare_busiest_first);
    for (; groups.count > MOST_THREAD_ROWS; groups.count--) {
        merge(&groups.items[MOST_THREAD_ROWS - 1], &groups.items[groups.count - 1]);
        groups.items[MOST_THREAD_ROWS - 1].first = NULL;
    }
    return groups;
}

static char *group_title(const struct group *group)
{
    if (!group->first)
        return text_format("%" PRIu64 " others", group->threads);
    if (group->threads > 1)
        return text_format("%s ×%" PRIu64, group->first->name, group->threads);
    return text_format("%s (%d)", group->first->name, group->first->tid);
}

static bool shows_state(const struct profile *profile, const group_list *groups,
                        enum thread_state state)
{
    bool is_usual = state == STATE_WAITING
                        ? profile->why_missing[PART_WAIT_KINDS] != NULL
                        : state != STATE_UNKNOWN && profile_tells_state(profile, state);

    if (profile->why_missing[PART_STATES])
        return false;
    array_each (group, groups)
        if (group->times.ns[state] > 0)
            return true;
    return is_usual;
}

void summarise_threads(const struct profile *profile, const struct screen *screen)
{
    if (profile->threads.count == 0)
        return;

    group_list groups = make_groups(profile);
    struct table table = screen_table(screen, 0);

    table_add_column(&table, "thread", ALIGN_LEFT);
    table_add_column(&table, "lifetime", ALIGN_RIGHT);
    if (profile->why_missing[PART_STATES])
        table_add_column(&table, "samples", ALIGN_RIGHT);
    for (enum thread_state state = 0; state < THREAD_STATES; state++)
        if (shows_state(profile, &groups, state))
            table_add_column(&table, state_titles[state], ALIGN_RIGHT);

    screen_heading(screen, profile->regions.count ? "Threads (whole lifetimes)" : "Threads");
    for (size_t row; table_next_row(&table, groups.count, &row);) {
        const struct group *group = &groups.items[row];
        char *title = group_title(group);

        table_add_and_free(&table, text_shortened(title, table.room));
        free(title);
        screen_add_time(&table, group->lifetime_ns);
        if (profile->why_missing[PART_STATES])
            table_add_and_free(&table, text_format("%" PRIu64, group->samples));
        for (enum thread_state state = 0; state < THREAD_STATES; state++)
            if (shows_state(profile, &groups, state))
                screen_add_percent(&table, group->times.ns[state], group->lifetime_ns);
    }
    array_free(&groups);
}
