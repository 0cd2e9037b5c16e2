/* What profile.h promises, checked in time linear in the profile's size; and a file's limits. */
#include "file_format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { FRAMES_FOR_ANY_PROFILE = 1 << 28, FRAMES_FOR_EACH_ROW = 1024 };

/* A small file may not unpack to a huge one. Real profiles grow about tenfold. */
enum { MEMORY_FOR_ANY_FILE = 256 << 20, MEMORY_FOR_EACH_BYTE = 200 };
#define MOST_BYTES ((uint64_t)1 << 31)

static bool refuse(const char *table, size_t row, const char *field, const char *why,
                   struct error *err)
{
    return error_set(err, "%s[%zu].%s %s", table, row, field, why);
}

static const char *fault_of_text(const struct column *column, const char *text)
{
    if (!text)
        return column->is_optional ? NULL : "is missing";
    return strlen(text) > PROFILE_LONGEST_TEXT ? "is longer than the limit of 1 MiB" : NULL;
}

/* What every value must be below, or 0 if any will do. */
static uint64_t bound_of(const struct stored *stored, const struct column *column)
{
    if (column->type == FIELD_TIME)
        return stored->profile.duration_ns + 1;
    return column->into ? schema_rows(stored, column->into).count : column->kinds;
}

static bool check_column(const struct stored *stored, enum table_id id, const struct column *column,
                         struct error *err)
{
    const struct table_schema *table = &schema[id];
    struct rows rows = schema_rows(stored, id);
    uint64_t bound = bound_of(stored, column), previous = 0;

    if (column->type != FIELD_TEXT && column->type != FIELD_INDEX && !bound)
        return true;
    for (size_t row = 0; row < rows.count; row++) {
        const char *field = rows.first + row * table->row_size + column->offset;
        const char *fault = NULL;

        if (column->type == FIELD_TEXT) {
            fault = fault_of_text(column, *(char *const *)field);
        } else {
            uint64_t number = field_get(field, column->type);
            if (number >= bound && !(column->is_optional && number == UINT64_MAX))
                fault = column->type == FIELD_TIME ? "is after the end" : "is out of range";
            else if (column->is_sorted && number < previous)
                fault = "is out of order";
            previous = number;
        }
        if (fault)
            return refuse(table->name, row, column->name, fault, err);
    }
    return true;
}

static bool check_facts(const struct profile *profile, struct error *err)
{
    uint64_t product = 0, samples = profile->samples.count;

    if (profile->attached_pid < 0 || profile->exit_status < -1)
        return error_set(err, "its process id or exit status is negative");
    if (profile->duration_ns > INT64_MAX || profile->reading_interval_ns > INT64_MAX)
        return error_set(err, "its duration, or the interval of its readings, is 2^63 ns or more");
    if (__builtin_add_overflow(samples, profile->lost_samples, &samples) ||
        __builtin_add_overflow(samples, profile->samples_outside, &samples) ||
        __builtin_mul_overflow(samples, profile->sample_ns, &product) ||
        (samples | product) > INT64_MAX)
        return error_set(err, "its samples add up to 2^63 or more");
    return true;
}

static bool add_within_63_bits(uint64_t *sum, uint64_t more)
{
    return !__builtin_add_overflow(*sum, more, sum) && *sum <= INT64_MAX;
}

static bool check_spans(const char *table, const profile_spans *spans, struct error *err)
{
    uint64_t sum = 0;

    for (size_t row = 0; row < spans->count; row++) {
        const struct profile_span *span = &spans->items[row];
        if (span->ended_ns < span->began_ns)
            return refuse(table, row, "ended_ns", "is before its beginning", err);
        if (!add_within_63_bits(&sum, span->amount))
            return refuse(table, row, "amount", "brings the sum to 2^63 or more", err);
    }
    return true;
}

static bool check_waits(const struct profile *profile, struct error *err)
{
    for (size_t row = 0; row < profile->states.count; row++) {
        const struct profile_span *span = &profile->states.items[row];
        if (span->stack != PROFILE_NONE &&
            (span->kind == STATE_ON_CPU || span->kind == STATE_UNKNOWN))
            return refuse("states", row, "stack", "is set, but the thread was not waiting", err);
    }
    return true;
}

static bool check_threads(const struct profile *profile, struct error *err)
{
    struct state_times *times = profile_thread_times(profile);
    uint64_t lifetimes = 0;
    bool ok = true;

    for (size_t row = 0; ok && row < profile->threads.count; row++) {
        const struct profile_thread *thread = &profile->threads.items[row];
        uint64_t lifetime = thread->ended_ns - thread->began_ns, in_states = 0;

        for (size_t state = 0; state < THREAD_STATES; state++)
            in_states += times[row].ns[state];
        if (thread->pid < 0 || thread->tid < 0)
            ok = refuse("threads", row, thread->pid < 0 ? "pid" : "tid", "is negative", err);
        else if (thread->ended_ns < thread->began_ns)
            ok = refuse("threads", row, "ended_ns", "is before its beginning", err);
        else if (!add_within_63_bits(&lifetimes, lifetime))
            ok = refuse("threads", row, "ended_ns", "brings the sum to 2^63 or more", err);
        else if (!profile->why_missing[PART_STATES] && in_states != lifetime)
            ok = error_set(
                err, "threads[%zu] lived for %" PRIu64 " ns, but its states add up to %" PRIu64,
                row, lifetime, in_states);
    }
    free(times);
    return ok;
}

static bool find_depths(const struct profile *profile, uint32_t *depths, struct error *err)
{
    for (size_t row = 0; row < profile->stacks.count; row++) {
        uint32_t parent = profile->stacks.items[row].parent;

        if (parent != PROFILE_NONE && parent >= row)
            return refuse("stacks", row, "parent", "does not come before it", err);
        depths[row] = parent == PROFILE_NONE ? 1 : depths[parent] + 1;
        if (depths[row] > PROFILE_DEEPEST_STACK)
            return error_set(err, "stacks[%zu] is deeper than the limit of %d frames", row,
                             PROFILE_DEEPEST_STACK);
    }
    return true;
}

/* Exports spell a stack out once for each thread that has it, at most. */
static uint64_t frames_to_spell(const struct profile *profile, const uint32_t *depths)
{
    uint32_t *uses = must_alloc(profile->stacks.count, sizeof *uses);
    uint64_t frames = 0;

    array_each (sample, &profile->samples)
        uses[sample->stack]++;
    array_each (span, &profile->states)
        if (span->stack != PROFILE_NONE)
            uses[span->stack]++;
    for (size_t stack = 0; stack < profile->stacks.count; stack++)
        frames += (uint64_t)depths[stack] * MIN(uses[stack], profile->threads.count);
    free(uses);
    return frames;
}

static bool check_stacks(const struct profile *profile, struct error *err)
{
    uint32_t *depths = must_alloc(profile->stacks.count, sizeof *depths);
    uint64_t rows = profile->samples.count + profile->states.count;
    bool ok = find_depths(profile, depths, err);

    if (ok &&
        frames_to_spell(profile, depths) > FRAMES_FOR_ANY_PROFILE + FRAMES_FOR_EACH_ROW * rows)
        ok = error_set(err, "it has too many different stacks that are very deep");
    free(depths);
    return ok;
}

bool stored_check(const struct stored *stored, struct error *err)
{
    const struct profile *profile = &stored->profile;

    if (!check_facts(profile, err))
        return false;
    for (enum table_id id = TABLE_RUN; id < TABLES; id++)
        for (size_t i = 0; i < schema[id].column_count; i++)
            if (!check_column(stored, id, &schema[id].columns[i], err))
                return false;
    return check_spans("states", &profile->states, err) &&
           check_spans("faults", &profile->faults, err) && check_waits(profile, err) &&
           check_threads(profile, err) && check_stacks(profile, err);
}

bool profile_check(const struct profile *profile, struct error *err)
{
    return stored_check(&(struct stored){.profile = *profile}, err);
}

uint64_t sizes_allow_memory(const struct gzip_totals *totals)
{
    return MEMORY_FOR_ANY_FILE + MEMORY_FOR_EACH_BYTE * totals->packed_bytes;
}

bool sizes_check(const struct gzip_totals *totals, struct error *err)
{
    if (totals->packed_bytes > MOST_BYTES || totals->unpacked_bytes > MOST_BYTES)
        return error_set(err, "its data is past the limit of 2 GiB");
    if (totals->unpacked_bytes > sizes_allow_memory(totals))
        return error_set(err, "its data would unpack to too much for a file of its size");
    return true;
}
