#include "tables.h"

#include <stdarg.h>
#include <string.h>

enum { LONGEST_NAME = 65536, MOST_NOTES = 50 };

static char *copy_name(const char *name)
{
    return text_copy_part(name, LONGEST_NAME);
}

static uint32_t index_of_name(struct map *indexes, text_list *names, const char *name)
{
    uint32_t index = map_index_for(indexes, text_hash(name), names->count);

    if (index == names->count)
        array_push(names, copy_name(name));
    return index;
}

static uint32_t file_index(struct tables *tables, const char *path)
{
    return path ? index_of_name(&tables->files, &tables->profile->files, path) : PROFILE_NONE;
}

uint32_t tables_mapping(struct tables *tables, const char *name)
{
    return index_of_name(&tables->mappings, &tables->profile->mappings, name);
}

uint32_t tables_function(struct tables *tables, const char *name, const char *region,
                         uint32_t object, struct source_position declared)
{
    struct profile *profile = tables->profile;
    uint32_t file = file_index(tables, declared.file);
    uint64_t key = hash_more(hash_more(text_hash(name), object), file);
    uint32_t index = map_index_for(&tables->functions, key, profile->functions.count);

    if (index == profile->functions.count)
        array_push(&profile->functions,
                   (struct profile_function){copy_name(name), region ? copy_name(region) : NULL,
                                             object, file, declared.line});
    return index;
}

uint32_t tables_frame(struct tables *tables, uint32_t function, struct source_position position,
                      bool is_inline)
{
    uint32_t file = position.line ? file_index(tables, position.file) : PROFILE_NONE;
    struct profile_frame frame = {function, file, file == PROFILE_NONE ? 0 : position.line,
                                  is_inline};
    uint64_t key =
        hash_more(hash_more(0, key_pair(function, file)), (uint64_t)frame.line << 1 | is_inline);
    uint32_t index = map_index_for(&tables->frames, key, tables->profile->frames.count);

    if (index == tables->profile->frames.count)
        array_push(&tables->profile->frames, frame);
    return index;
}

uint32_t tables_bare_frame(struct tables *tables, const char *name, uint32_t object)
{
    const struct source_position nowhere = {0};

    return tables_frame(tables, tables_function(tables, name, NULL, object, nowhere), nowhere,
                        false);
}

uint32_t tables_stack(struct tables *tables, uint32_t parent, uint32_t frame)
{
    uint64_t key = hash_more(0, key_pair(parent, frame)); /* one to one */
    uint32_t index = map_index_for(&tables->stacks, key, tables->profile->stacks.count);

    if (index == tables->profile->stacks.count)
        array_push(&tables->profile->stacks, (struct profile_stack){parent, frame});
    return index;
}

void tables_note(struct tables *tables, const char *format, ...)
{
    char text[2 * sizeof(struct error)];
    va_list args;

    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    array_each (note, &tables->profile->notes)
        if (strcmp(*note, text) == 0)
            return;
    if (tables->profile->notes.count < MOST_NOTES)
        array_push(&tables->profile->notes, text_copy(text));
}

void tables_free(struct tables *tables)
{
    map_free(&tables->files);
    map_free(&tables->mappings);
    map_free(&tables->functions);
    map_free(&tables->frames);
    map_free(&tables->stacks);
}
