#include "schema.h"

#include <stdlib.h>
#include <string.h>

#define AT(row, member, field_type)                                                                \
    .offset = offsetof(struct row, member), .type = FIELD_##field_type
#define FACT(member, field_type) AT(stored, profile.member, field_type)
#define INDEX(row, member, table) AT(row, member, INDEX), .into = TABLE_##table
#define SORTED_TIME(row, member) AT(row, member, TIME), .is_sorted = true, .by_steps = true
#define OPTIONAL .is_optional = true

static const struct column run[] = {
    {"attached_pid", FACT(attached_pid, INT)},
    {"exit_status", FACT(exit_status, INT)},
    {"started_at", FACT(started_at, U64)},
    {"duration_ns", FACT(duration_ns, U64)},
    {"cpu_model", FACT(machine.cpu_model, TEXT), OPTIONAL},
    {"cpu_vendor", AT(stored, vendor, TEXT), OPTIONAL},
    {"cpus", FACT(machine.cpus, U32)},
    {"governor", FACT(machine.governor, TEXT), OPTIONAL},
    {"virtual", FACT(machine.is_virtual, BOOL)},
    {"kernel", FACT(machine.kernel, TEXT), OPTIONAL},
    {"architecture", FACT(machine.architecture, TEXT), OPTIONAL},
    {"event", FACT(event, TEXT)},
    {"callgraph", FACT(callgraph, TEXT)},
    {"frequency", FACT(frequency, U32)},
    {"sample_ns", FACT(sample_ns, U64)},
    {"lost_samples", FACT(lost_samples, U64)},
    {"lost_records", FACT(lost_records, U64)},
    {"samples_outside", FACT(samples_outside, U64)},
    {"access_source", FACT(access_source, TEXT), OPTIONAL},
    {"access_period", FACT(access_period, U64)},
    {"access_quantum_ns", FACT(access_quantum_ns, U64)},
    {"reading_interval_ns", FACT(reading_interval_ns, U64)},
    {"peak_resident_bytes", FACT(peak_resident_bytes, U64)},
};

static const struct column texts[] = {{"text", .type = FIELD_TEXT}};

static const struct column missing[] = {
    {"part", AT(stored_gap, part, TEXT)},
    {"reason", AT(stored_gap, reason, TEXT)},
};

static const struct column objects[] = {
    {"path", AT(result_object, path, TEXT)},
    {"build_id", AT(result_object, build_id, TEXT), OPTIONAL},
};

static const struct column functions[] = {
    {"name", AT(profile_function, name, TEXT)},
    {"region", AT(profile_function, region, TEXT), OPTIONAL},
    {"object", INDEX(profile_function, object, OBJECTS), OPTIONAL},
    {"file", INDEX(profile_function, file, FILES), OPTIONAL},
    {"line", AT(profile_function, line, U32)},
};

static const struct column frames[] = {
    {"function", INDEX(profile_frame, function, FUNCTIONS), .by_steps = true},
    {"file", INDEX(profile_frame, file, FILES), OPTIONAL},
    {"line", AT(profile_frame, line, U32)},
    {"inline", AT(profile_frame, is_inline, BOOL)},
};

static const struct column stacks[] = {
    {"parent", INDEX(profile_stack, parent, STACKS), OPTIONAL, .by_steps = true},
    {"frame", INDEX(profile_stack, frame, FRAMES)},
};

static const struct column source_lines[] = {
    {"file", INDEX(profile_source_line, file, FILES)},
    {"line", AT(profile_source_line, line, U32)},
    {"text", AT(profile_source_line, text, TEXT)},
};

static const struct column threads[] = {
    {"pid", AT(profile_thread, pid, INT), .by_steps = true},
    {"tid", AT(profile_thread, tid, INT), .by_steps = true},
    {"name", AT(profile_thread, name, TEXT)},
    {"began_ns", AT(profile_thread, began_ns, TIME), .by_steps = true},
    {"ended_ns", AT(profile_thread, ended_ns, TIME), .by_steps = true},
};

static const struct column counts[] = {
    {"thread", INDEX(stored_count, thread, THREADS), OPTIONAL, .by_steps = true},
    {"name", AT(stored_count, name, TEXT)},
    {"certainty", AT(stored_count, certainty, U32), .kinds = VALUE_MISSING + 1},
    {"value", AT(stored_count, value, U64)},
    {"reason", AT(stored_count, reason, TEXT), OPTIONAL},
};

static const struct column samples[] = {
    {"time_ns", SORTED_TIME(profile_sample, time_ns)},
    {"thread", INDEX(profile_sample, thread, THREADS)},
    {"stack", INDEX(profile_sample, stack, STACKS)},
};

static const struct column states[] = {
    {"began_ns", SORTED_TIME(profile_span, began_ns)},
    {"ended_ns", AT(profile_span, ended_ns, TIME), .by_steps = true},
    {"amount", AT(profile_span, amount, U64)},
    {"thread", INDEX(profile_span, thread, THREADS)},
    {"stack", INDEX(profile_span, stack, STACKS), OPTIONAL},
    {"state", AT(profile_span, kind, U32), .kinds = THREAD_STATES},
};

static const struct column faults[] = {
    {"began_ns", SORTED_TIME(profile_span, began_ns)},
    {"ended_ns", AT(profile_span, ended_ns, TIME), .by_steps = true},
    {"amount", AT(profile_span, amount, U64)},
    {"thread", INDEX(profile_span, thread, THREADS)},
    {"stack", INDEX(profile_span, stack, STACKS), OPTIONAL},
    {"mapping", INDEX(profile_span, kind, MAPPINGS)},
};

static const struct column accesses[] = {
    {"time_ns", SORTED_TIME(profile_access, time_ns)},
    {"thread", INDEX(profile_access, thread, THREADS)},
    {"stack", INDEX(profile_access, stack, STACKS)},
    {"mapping", INDEX(profile_access, mapping, MAPPINGS)},
    {"level", AT(profile_access, access.level, U32), .kinds = ACCESS_LEVELS},
    {"tlb", AT(profile_access, access.tlb, U32), .kinds = ACCESS_TLBS},
    {"store", AT(profile_access, access.is_store, BOOL)},
    {"latency", AT(profile_access, access.latency, U32)},
};

static const struct column readings[] = {
    {"time_ns", SORTED_TIME(profile_reading, time_ns)},
    {"value", AT(profile_reading, value, U64), .by_steps = true},
};

#define TABLE(name, array, columns)                                                                \
    {                                                                                              \
        name, offsetof(struct stored, array), sizeof(*((struct stored *)NULL)->array.items),       \
            columns, COUNT_OF(columns)                                                             \
    }

const struct table_schema schema[TABLES] = {
    [TABLE_RUN] = {"run", 0, sizeof(struct stored), run, COUNT_OF(run)},
    [TABLE_COMMAND] = TABLE("command", profile.command, texts),
    [TABLE_REGIONS] = TABLE("regions", profile.regions, texts),
    [TABLE_NOTES] = TABLE("notes", profile.notes, texts),
    [TABLE_MISSING] = TABLE("missing", missing, missing),
    [TABLE_OBJECTS] = TABLE("objects", profile.objects, objects),
    [TABLE_FILES] = TABLE("files", profile.files, texts),
    [TABLE_MAPPINGS] = TABLE("mappings", profile.mappings, texts),
    [TABLE_FUNCTIONS] = TABLE("functions", profile.functions, functions),
    [TABLE_FRAMES] = TABLE("frames", profile.frames, frames),
    [TABLE_STACKS] = TABLE("stacks", profile.stacks, stacks),
    [TABLE_SOURCE_LINES] = TABLE("source_lines", profile.source_lines, source_lines),
    [TABLE_THREADS] = TABLE("threads", profile.threads, threads),
    [TABLE_COUNTS] = TABLE("counts", counts, counts),
    [TABLE_SAMPLES] = TABLE("samples", profile.samples, samples),
    [TABLE_STATES] = TABLE("states", profile.states, states),
    [TABLE_FAULTS] = TABLE("faults", profile.faults, faults),
    [TABLE_ACCESSES] = TABLE("accesses", profile.accesses, accesses),
    [TABLE_RESIDENT] = TABLE("resident_bytes", profile.resident_bytes, readings),
    [TABLE_FREQUENCY] = TABLE("frequency_khz", profile.frequency_khz, readings),
};

/* Every ARRAY has this layout. It is copied, not cast, to keep the rules of aliasing. */
typedef ARRAY(char) any_array;

struct rows schema_rows(const struct stored *stored, enum table_id table)
{
    any_array array;

    if (table == TABLE_RUN)
        return (struct rows){(char *)stored, 1};
    memcpy(&array, (const char *)stored + schema[table].offset, sizeof array);
    return (struct rows){array.items, array.count};
}

void schema_make_rows(struct stored *stored, enum table_id table, size_t count)
{
    any_array array = {must_alloc(count, schema[table].row_size), count, count};

    memcpy((char *)stored + schema[table].offset, &array, sizeof array);
}

void schema_free(struct stored *stored)
{
    for (enum table_id id = TABLE_RUN; id < TABLES; id++) {
        const struct table_schema *table = &schema[id];
        struct rows rows = schema_rows(stored, id);

        for (size_t i = 0; i < table->column_count; i++) {
            const struct column *column = &table->columns[i];
            for (size_t row = 0; column->type == FIELD_TEXT && row < rows.count; row++)
                free(*(char **)(rows.first + row * table->row_size + column->offset));
        }
        if (id != TABLE_RUN)
            free(rows.first);
    }
}
