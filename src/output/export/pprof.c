/* The profile.proto of pprof, gzipped. The entries of its tables may come in any order and between
 * each other, so each is written when it is first needed. */
#include "base/gzip.h"
#include "output/export.h"

#include <stdlib.h>
#include <string.h>

enum wire_type { WIRE_VARINT = 0, WIRE_BYTES = 2 };

/* The numbers of each message's fields. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum {
    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_INLINES = 10
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4, FUNCTION_LINE };

enum { FLUSH_SIZE = 1 << 16 };

struct writer {
    const struct profile *profile;
    struct gzip *gzip;
    byte_buffer out;
    struct map strings;         /* indexes, by the address of the text */
    struct map functions;       /* likewise, by function and file */
    struct call_tree locations; /* of frames, under those that they are inlined in */
    uint32_t *location_of;      /* for each stack: its node, which is one less than its id */
};

static void put_number(byte_buffer *message, unsigned field, uint64_t number)
{
    buffer_uleb(message, field << 3 | WIRE_VARINT);
    buffer_uleb(message, number);
}

/* Frees `part`. */
static void put_part(byte_buffer *message, unsigned field, byte_buffer part)
{
    buffer_uleb(message, field << 3 | WIRE_BYTES);
    buffer_uleb(message, part.count);
    buffer_append(message, part.items, part.count);
    free(part.items);
}

static void emit(struct writer *writer, unsigned field, byte_buffer part)
{
    put_part(&writer->out, field, part);
    if (writer->out.count >= FLUSH_SIZE) {
        gzip_write(writer->gzip, &writer->out);
        writer->out.count = 0;
    }
}

/* `text` must outlive the writer. The first that is asked for is NULL, which stands for "". */
static uint64_t string_index(struct writer *writer, const char *text)
{
    size_t known = writer->strings.count;
    size_t index = map_index_for(&writer->strings, (uintptr_t)text, known);

    if (index == known) {
        char *shown = text_printable(text ? text : ""); /* protobuf's strings are UTF-8 */
        emit(writer, PROFILE_STRING, (byte_buffer){(uint8_t *)shown, .count = strlen(shown)});
    }
    return index;
}

static void emit_type(struct writer *writer, unsigned field, const char *name, const char *unit)
{
    byte_buffer type = {0};

    put_number(&type, TYPE_NAME, string_index(writer, name));
    put_number(&type, TYPE_UNIT, string_index(writer, unit));
    emit(writer, field, type);
}

static void emit_mapping(struct writer *writer, size_t index)
{
    const struct result_object *object = &writer->profile->objects.items[index];
    byte_buffer mapping = {0};

    put_number(&mapping, MAPPING_ID, index + 1);
    put_number(&mapping, MAPPING_FILE, string_index(writer, object->path));
    put_number(&mapping, MAPPING_BUILD_ID, string_index(writer, object->build_id));
    /* So that pprof does not go looking for the file. */
    for (unsigned has = MAPPING_HAS_FUNCTIONS; has <= MAPPING_HAS_INLINES; has++)
        put_number(&mapping, has, true);
    emit(writer, PROFILE_MAPPING, mapping);
}

/* A line has no file of its own in pprof, so a function is there once for each of its files. */
static uint64_t function_id(struct writer *writer, const struct profile_frame *frame)
{
    const struct profile *profile = writer->profile;
    const struct profile_function *function = &profile->functions.items[frame->function];
    uint32_t file = frame->file == PROFILE_NONE ? function->file : frame->file;
    size_t known = writer->functions.count;
    size_t id = map_index_for(&writer->functions, key_pair(frame->function, file), known) + 1;
    byte_buffer entry = {0};

    if (id <= known)
        return id;
    put_number(&entry, FUNCTION_ID, id);
    put_number(&entry, FUNCTION_NAME, string_index(writer, function->name));
    if (file != PROFILE_NONE)
        put_number(&entry, FUNCTION_FILE, string_index(writer, profile->files.items[file]));
    put_number(&entry, FUNCTION_LINE, file == function->file ? function->line : 0);
    emit(writer, PROFILE_FUNCTION, entry);
    return id;
}

/* The frame that this one is inlined in, or PROFILE_NONE. */
static uint32_t inlined_in(const struct profile *profile, uint32_t stack)
{
    const struct profile_stack *node = &profile->stacks.items[stack];

    return profile->frames.items[node->frame].is_inline ? node->parent : PROFILE_NONE;
}

static void emit_location(struct writer *writer, uint32_t stack)
{
    const struct profile *profile = writer->profile;
    byte_buffer location = {0};
    uint32_t object = PROFILE_NONE;

    put_number(&location, LOCATION_ID, writer->location_of[stack] + 1);
    for (; stack != PROFILE_NONE; stack = inlined_in(profile, stack)) {
        const struct profile_frame *frame =
            &profile->frames.items[profile->stacks.items[stack].frame];
        byte_buffer line = {0};

        put_number(&line, LINE_FUNCTION, function_id(writer, frame));
        put_number(&line, LINE_NUMBER, frame->line);
        put_part(&location, LOCATION_LINE, line);
        object = profile->functions.items[frame->function].object;
    }
    if (object != PROFILE_NONE)
        put_number(&location, LOCATION_MAPPING, object + 1);
    emit(writer, PROFILE_LOCATION, location);
}

/* A location is a frame together with those that it is inlined in. */
static void number_locations(struct writer *writer)
{
    const struct profile *profile = writer->profile;

    for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
        uint32_t outer = inlined_in(profile, stack);
        writer->location_of[stack] = call_tree_child(
            &writer->locations, outer == PROFILE_NONE ? NO_INDEX : writer->location_of[outer],
            profile->stacks.items[stack].frame);
    }
}

/* From the leaf up. A location's weight counts its uses. */
static byte_buffer list_locations(struct writer *writer, uint32_t stack)
{
    const struct profile *profile = writer->profile;
    byte_buffer ids = {0};

    for (; stack != PROFILE_NONE; stack = profile->stacks.items[stack].parent) {
        uint32_t node = writer->location_of[stack];

        if (writer->locations.nodes.items[node].self++ == 0)
            emit_location(writer, stack);
        buffer_uleb(&ids, node + 1);
        while (inlined_in(profile, stack) != PROFILE_NONE)
            stack = inlined_in(profile, stack);
    }
    return ids;
}

static void put_label(struct writer *writer, byte_buffer *sample, const char *key, unsigned field,
                      uint64_t value)
{
    byte_buffer label = {0};

    put_number(&label, LABEL_KEY, string_index(writer, key));
    put_number(&label, field, value);
    put_part(sample, SAMPLE_LABEL, label);
}

static void emit_samples(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    struct sums samples = {0};

    array_each (sample, &profile->samples)
        sums_add(&samples, key_pair(sample->thread, sample->stack), 1);
    array_each (row, &samples.rows) {
        const struct profile_thread *thread = &profile->threads.items[row->key >> 32];
        byte_buffer sample = {0};

        put_part(&sample, SAMPLE_LOCATIONS, list_locations(writer, (uint32_t)row->key));
        put_number(&sample, SAMPLE_VALUE, row->amount);
        put_number(&sample, SAMPLE_VALUE, row->amount * profile->sample_ns);
        put_label(writer, &sample, "thread", LABEL_TEXT, string_index(writer, thread->name));
        put_label(writer, &sample, "pid", LABEL_NUMBER, (uint64_t)thread->pid);
        put_label(writer, &sample, "tid", LABEL_NUMBER, (uint64_t)thread->tid);
        emit(writer, PROFILE_SAMPLE, sample);
    }
    sums_free(&samples);
}

void export_pprof(const struct profile *profile, FILE *out)
{
    struct writer writer = {profile, .gzip = gzip_new(out)};

    writer.location_of = must_alloc(profile->stacks.count, sizeof *writer.location_of);
    string_index(&writer, NULL);
    emit_type(&writer, PROFILE_SAMPLE_TYPE, "samples", "count");
    emit_type(&writer, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
    emit_type(&writer, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
    put_number(&writer.out, PROFILE_PERIOD, profile->sample_ns);
    put_number(&writer.out, PROFILE_TIME, SECONDS(profile->started_at));
    put_number(&writer.out, PROFILE_DURATION, profile->duration_ns);
    array_each (note, &profile->notes)
        put_number(&writer.out, PROFILE_COMMENT, string_index(&writer, *note));
    for (size_t object = 0; object < profile->objects.count; object++)
        emit_mapping(&writer, object);
    number_locations(&writer);
    emit_samples(&writer);
    gzip_write(writer.gzip, &writer.out);
    gzip_finish(writer.gzip);

    free(writer.out.items);
    free(writer.location_of);
    map_free(&writer.strings);
    map_free(&writer.functions);
    call_tree_free(&writer.locations);
}
