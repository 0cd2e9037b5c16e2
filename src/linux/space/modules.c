/* Which images are loaded, and where, by the kernel's account rather than the loader's. */
#include "link_map.h"
#include "linux/space.h"
#include "linux/space/patches.h"
#include "pc_map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const uint8_t *module_bytes(const struct module *module, uint64_t address, size_t *size)
{
    return module ? image_bytes(module->image, address - module->bias, size) : NULL;
}

bool module_decode(const struct module *module, uint64_t address, struct instruction *out)
{
    size_t size = 0;
    const uint8_t *code = module_bytes(module, address, &size);

    return code && arch_decode(code, size, address, out);
}

struct address_range module_function_at(const struct module *module, uint64_t address)
{
    struct address_range extent;

    if (!module || !image_extent_at(module->image, address - module->bias, &extent))
        return (struct address_range){0};
    return module_range(module, extent);
}

const uint8_t *space_file_bytes(const struct space *space, uint64_t address, size_t *size)
{
    return module_bytes(space_module_at(space, address), address, size);
}

/* The last that starts at or below the address, or NULL. */
static const struct code_segment *segment_up_to(const struct space *space, uint64_t address)
{
    size_t before = array_count_up_to(&space->code, address);

    return before ? &space->code.items[before - 1] : NULL;
}

const struct module *space_module_at(const struct space *space, uint64_t address)
{
    const struct code_segment *segment = segment_up_to(space, address);

    return segment && address < segment->range.end ? &space->modules.items[segment->module] : NULL;
}

static void index_code(struct space *space, size_t index)
{
    const struct module *module = &space->modules.items[index];

    array_each (code, &image_facts(module->image)->code) {
        struct code_segment segment = {module_range(module, *code), index};
        size_t at = array_count_up_to(&space->code, segment.range.start);
        array_push(&space->code, segment);
        memmove(space->code.items + at + 1, space->code.items + at,
                (space->code.count - 1 - at) * sizeof segment);
        space->code.items[at] = segment;
    }
}

static void drop_module(struct space *space, size_t index, address_ranges *gone)
{
    size_t kept = 0;

    patches_forget_range(space, space->modules.items[index].range);
    array_push(gone, space->modules.items[index].range);
    array_each (segment, &space->code)
        if (segment->module != index)
            space->code.items[kept++] =
                (struct code_segment){segment->range, segment->module - (segment->module > index)};
    space->code.count = kept;
    memmove(space->modules.items + index, space->modules.items + index + 1,
            (--space->modules.count - index) * sizeof(struct module));
    space->changes++;
}

/* Code that has been copied to anonymous memory in place, as for huge pages, keeps our patches. */
static bool is_still_there(const struct module *module, const struct maps *maps)
{
    const address_ranges *code = &image_facts(module->image)->code;
    uint64_t start = code->count ? module->bias + code->items[0].start : 0;
    const struct mapping *mapping = maps_find(maps, start);

    if (start >= maps->end)
        return true;
    return mapping && (mapping->inode == module->inode ||
                       (mapping->is_executable && (!mapping->inode || module->is_executable)));
}

static void forget_what_has_gone(struct space *space, const struct maps *maps, address_ranges *gone)
{
    size_t kept = 0;

    for (size_t i = space->modules.count; i-- > 0;)
        if (!is_still_there(&space->modules.items[i], maps))
            drop_module(space, i, gone);
    array_each (area, &space->areas) {
        if (area->range.start >= maps->end || maps_find(maps, area->range.start))
            space->areas.items[kept++] = *area;
        else
            pc_map_release(area->pc_map); /* the parent mapped it just after the fork */
    }
    space->areas.count = kept;
}

/* The loader makes the RELRO pages read-only when it has relocated an image. */
static bool shows_relocation(const struct module *module, const struct maps *maps)
{
    struct address_range relro = image_facts(module->image)->relro;
    const struct mapping *mapping = maps_find(maps, module->bias + relro.start);

    return relro.start < relro.end && mapping && !mapping->is_writable;
}

static bool is_known(const struct space *space, const struct mapping *mapping)
{
    const struct code_segment *segment = segment_up_to(space, mapping->range.end - 1);

    if (segment && mapping->range.start < segment->range.end)
        return true;
    array_each (module, &space->modules)
        if (mapping->range.start < module->range.end && module->range.start < mapping->range.end)
            return true;
    return false;
}

static struct address_range span_writable_code(const struct maps *maps, const struct mapping *first,
                                               uint64_t end)
{
    const struct mapping *past = maps->mappings.items + maps->mappings.count;
    struct address_range span = {0};

    for (const struct mapping *each = first; each < past && each->range.start < end; each++)
        if (each->is_writable && each->is_executable)
            span =
                (struct address_range){span.end ? span.start : each->range.start, each->range.end};
    return span;
}

static struct image *vdso_image(const struct space *space, struct address_range range)
{
    size_t size = range.end - range.start;
    void *bytes = must_alloc(size, 1);
    struct error ignored; /* then there are no regions in it */
    struct image *image = space_read(space, range.start, bytes, size, &ignored)
                              ? image_cache_vdso(space->image_cache, bytes, size)
                              : NULL;

    free(bytes);
    return image;
}

static void add_module(struct space *space, pid_t tid, const struct maps *maps,
                       const struct mapping *mapping, bool is_executable)
{
    struct image *image = mapping->inode
                              ? image_cache_image(space->image_cache, tid, mapping, is_executable)
                              : vdso_image(space, mapping->range);
    uint64_t linked_at = 0;

    if (!image || !image_address_of_code_offset(image, mapping->offset, &linked_at))
        return;

    struct module module = {
        .image = image,
        .bias = mapping->range.start - linked_at,
        .inode = mapping->inode,
        .is_executable = is_executable,
        .is_vdso = !mapping->inode,
        .is_writable = mapping->is_writable,
        .is_new = true,
    };
    module.range = module_range(&module, image_facts(image)->extent);
    module.writable_code = span_writable_code(maps, mapping, module.range.end);
    module.is_relocated = shows_relocation(&module, maps);
    array_push(&space->modules, module);
    index_code(space, space->modules.count - 1);
    space->changes++;
}

static bool holds_an_image(const struct mapping *mapping)
{
    /* A patch in a shared mapping would go to the file itself. */
    return mapping->is_executable && !mapping->is_shared &&
           (mapping->inode ? mapping->name[0] == '/' : strcmp(mapping->name, "[vdso]") == 0);
}

static void add_executable(struct space *space, pid_t tid, const struct maps *maps)
{
    char *path = proc_executable(tid);

    array_each (mapping, &maps->mappings)
        if (!space->modules.count && holds_an_image(mapping) && strcmp(mapping->name, path) == 0)
            add_module(space, tid, maps, mapping, true);
    free(path);
}

static bool forget_what_was_unloaded(struct space *space, address_ranges *gone)
{
    module_indexes removed = {0};
    bool is_all = link_map_take_removed(space, &removed);

    for (size_t i = removed.count; is_all && i-- > 0;)
        drop_module(space, removed.items[i], gone);
    array_free(&removed);
    return is_all;
}

bool space_rescan(struct space *space, const struct tracee *via, address_ranges *gone,
                  struct error *err)
{
    struct maps maps;

    if (forget_what_was_unloaded(space, gone))
        return true;
    if (!maps_read_past(via->tid, link_map_take_limit(space), &maps, err))
        return false;
    forget_what_has_gone(space, &maps, gone);
    if (!space->modules.count)
        add_executable(space, via->tid, &maps);
    array_each (mapping, &maps.mappings)
        if (holds_an_image(mapping) && !is_known(space, mapping))
            add_module(space, via->tid, &maps, mapping, false);
    maps_free(&maps);
    errno = space->image_cache->shortage;
    return !errno || error_from_errno(err, "cannot read the files of thread %d", via->tid);
}
