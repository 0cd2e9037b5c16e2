/* One process's mappings. The kernel reports no munmap, so an area lasts until another covers it.
 */
#include "code.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#define STACK "[stack]"
#define STACK_GROWS_BY_AT_MOST ((uint64_t)1 << 30)

static bool is_anonymous(const char *name)
{
    return !*name || strcmp(name, "//anon") == 0;
}

bool layout_is_file(const struct mapping *mapping)
{
    return *mapping->name == '/' && !is_anonymous(mapping->name);
}

static void replace_areas(struct layout *layout, size_t first, size_t end, const struct area *with,
                          size_t count)
{
    size_t after = layout->areas.count - end;

    while (layout->areas.count < first + count + after)
        array_push(&layout->areas, (struct area){0});
    if (first + count != end)
        memmove(layout->areas.items + first + count, layout->areas.items + end,
                after * sizeof *with);
    memcpy(layout->areas.items + first, with, count * sizeof *with);
    layout->areas.count = first + count + after;
}

static bool are_alike(const struct area *a, const struct area *b)
{
    return a->name == b->name && a->is_code == b->is_code && a->object == b->object &&
           a->bias == b->bias;
}

/* Neighbours that are alike are joined, so that an allocator's many mappings stay few. */
static void put_area(struct layout *layout, struct area area)
{
    const struct area *old = layout->areas.items;
    size_t first = array_count_up_to(&layout->areas, area.range.start);
    size_t end = array_count_up_to(&layout->areas, area.range.end), count = 0;
    struct area pieces[3];

    if (first && old[first - 1].range.end >= area.range.start)
        first--;
    if (first < end && are_alike(&old[first], &area) && old[first].range.start < area.range.start) {
        area.range.start = old[first].range.start;
    } else if (first < end && old[first].range.start < area.range.start) {
        pieces[count] = old[first];
        pieces[count++].range.end = area.range.start;
    }
    pieces[count++] = area;
    if (first < end && old[end - 1].range.end > area.range.end) {
        if (are_alike(&old[end - 1], &area)) {
            pieces[count - 1].range.end = old[end - 1].range.end;
        } else {
            pieces[count] = old[end - 1];
            pieces[count++].range.start = area.range.end;
        }
    }
    replace_areas(layout, first, end, pieces, count);
}

void layout_add(struct code *code, struct layout *layout, pid_t tid, const struct mapping *mapping,
                const char *build_id)
{
    struct area area = {
        .range = mapping->range,
        .name =
            tables_mapping(code->tables, is_anonymous(mapping->name) ? "[anon]" : mapping->name),
        .is_code = mapping->is_executable,
    };
    uint64_t linked_at = mapping->offset;

    if (area.range.start >= area.range.end)
        return;
    if (area.is_code && !is_anonymous(mapping->name))
        area.object = object_of_mapping(code, tid, mapping, build_id);
    if (area.object && area.object->image &&
        !image_address_of_code_offset(area.object->image, mapping->offset, &linked_at))
        area.object = NULL; /* data that was made executable */
    if (area.object) {
        area.bias = area.range.start - linked_at;
        if (!layout->executable) {
            layout->executable = area.object;
            area.object->is_executable = true;
        }
        filter_search(code, layout, area.object);
    }
    put_area(layout, area);
}

struct mapping layout_mapping_of(const struct record *record)
{
    const struct map_record *map = (const void *)record->bytes;

    return (struct mapping){
        .range = {map->start, map->start + map->size},
        .offset = map->offset,
        .inode = record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID ? 0 : map->inode,
        .is_executable = map->protection & PROT_EXEC,
        .name = map->name,
    };
}

char *layout_build_id_of(const struct record *record)
{
    const struct map_record *map = (const void *)record->bytes;

    if (!(record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) || !map->build_id_size)
        return NULL;
    return text_hex(map->build_id, MIN(map->build_id_size, sizeof map->build_id));
}

void layout_add_record(struct code *code, struct layout *layout, const struct record *record)
{
    struct mapping mapping = layout_mapping_of(record);
    char *build_id = layout_build_id_of(record);

    layout_add(code, layout, record->tid, &mapping, build_id);
    free(build_id);
}

bool layout_read(struct code *code, struct layout *layout, pid_t tid, struct error *err)
{
    struct maps maps;

    if (!maps_read(tid, &maps, err))
        return false;

    char *executable = proc_executable(tid);
    array_each (mapping, &maps.mappings)
        if (strcmp(mapping->name, executable) == 0)
            layout_add(code, layout, tid, mapping, NULL);
    array_each (mapping, &maps.mappings)
        layout_add(code, layout, tid, mapping, NULL);
    free(executable);
    maps_free(&maps);
    return true;
}

void layout_fork(const struct layout *parent, struct layout *child)
{
    array_each (area, &parent->areas)
        array_push(&child->areas, *area);
    child->executable = parent->executable;
}

void layout_clear(struct code *code, struct layout *layout)
{
    if (layout->made_code)
        jit_finish(code->tables, layout);
    array_free(&layout->areas);
    layout->executable = layout->made_code = NULL;
}

/* A stack's growth is reported after the fault that causes it, and mremap is not reported. */
uint32_t layout_mapping_at(struct code *code, const struct layout *layout, uint64_t address)
{
    const struct area *area = array_around(&layout->areas, address);
    if (area)
        return area->name;

    size_t next = array_count_up_to(&layout->areas, address);
    area = next < layout->areas.count ? &layout->areas.items[next] : NULL;
    bool is_stack = area && area->name == tables_mapping(code->tables, STACK) &&
                    area->range.start - address < STACK_GROWS_BY_AT_MOST;
    return tables_mapping(code->tables, is_stack ? STACK : "[other]");
}

struct place *layout_place_at(struct code *code, struct layout *layout, uint64_t address)
{
    const struct area *area = array_around(&layout->areas, address);

    if (!area || !area->is_code)
        return NULL;
    if (area->object)
        return object_place(code, area->object, address - area->bias);
    if (!layout->made_code)
        layout->made_code = object_of_made_code(code, layout->pid);
    return object_place(code, layout->made_code, address);
}
