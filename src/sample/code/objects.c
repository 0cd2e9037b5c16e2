/* The files that code is in, and from an address in one to its frames. */
#include "code.h"

#include "arch/idioms.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define VDSO "[vdso]"
#define MADE_CODE "[jit]"

enum { LOADER_ENTRY_SIZE = 64 };

static struct object *add_object(struct code *code, struct image *image, const char *path,
                                 const char *build_id)
{
    struct profile *profile = code->tables->profile;
    struct object *object = must_alloc(1, sizeof *object);

    *object = (struct object){.image = image, .index = (uint32_t)profile->objects.count};
    array_push(&profile->objects,
               (struct result_object){text_copy(path), build_id ? text_copy(build_id) : NULL});
    array_push(&code->objects, object);
    return object;
}

/* Every 64-bit process has the same one as we have. A 32-bit one has its own, at a low address. */
static struct image *vdso_image(struct code *code, const struct mapping *mapping, struct error *err)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel gives it. */
    const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

    error_set(err, "the vDSO is not the same as fnstat's");
    if (!code->vdso && own && mapping->range.start > UINT32_MAX)
        code->vdso = image_open_memory(own, own->e_shoff + (size_t)own->e_shnum * own->e_shentsize,
                                       "linux-vdso.so.1", err);
    return mapping->range.start > UINT32_MAX ? code->vdso : NULL;
}

static bool is_made_at_run_time(const char *name)
{
    return *name == '[' || text_starts_with(name, "/memfd:") || text_starts_with(name, "/dev/") ||
           text_starts_with(name, "/SYSV") || text_starts_with(name, "/anon_hugepage");
}

bool object_may_be_made_code(const struct mapping *mapping)
{
    return layout_is_file(mapping) ? is_made_at_run_time(mapping->name)
                                   : strcmp(mapping->name, VDSO) != 0;
}

uint64_t object_key(const struct mapping *mapping, const char *build_id)
{
    uint64_t identity =
        strcmp(mapping->name, VDSO) == 0 ? mapping->range.start > UINT32_MAX : mapping->inode;

    return hash_more(text_hash(mapping->name), build_id ? text_hash(build_id) : identity);
}

static struct image *file_image(struct code *code, pid_t tid, const struct mapping *mapping,
                                const char *build_id, struct error *err)
{
    uint64_t key = object_key(mapping, build_id);
    int held_fd = held_take_file(code->held, key);
    struct image *image =
        image_cache_image_that_was(&code->image_cache, tid, mapping, build_id, held_fd, err);

    if (held_fd >= 0)
        close(held_fd);
    if (image && build_id)
        held_settle_file(code->held, key);
    return image;
}

struct object *object_of_mapping(struct code *code, pid_t tid, const struct mapping *mapping,
                                 const char *build_id)
{
    bool is_vdso = strcmp(mapping->name, VDSO) == 0;
    uint64_t key = object_key(mapping, build_id);
    struct object *object = map_get(&code->objects_by_file, key);
    struct image *image = NULL;
    struct error ignored; /* a note is made if a sample lands in it */

    /* With no build id, the same name and inode may be a new file. One that was missed in a process
     * that had gone may be found in this one. */
    if (object && (is_vdso || (build_id && object->image)))
        return object;
    if (is_vdso)
        image = vdso_image(code, mapping, &ignored);
    else if (layout_is_file(mapping))
        image = file_image(code, tid, mapping, build_id, &ignored);
    if (!image && !is_vdso && is_made_at_run_time(mapping->name))
        return NULL;
    if (object && (!image || image == object->image))
        return object;

    object = image ? add_object(code, image, image_facts(image)->path, image_facts(image)->build_id)
                   : add_object(code, NULL, mapping->name, build_id);
    map_put(&code->objects_by_file, key, object);
    return object;
}

struct object *object_of_made_code(struct code *code, pid_t pid)
{
    struct object *first = map_get(&code->objects_by_file, 0);
    struct object *object =
        first ? must_alloc(1, sizeof *object) : add_object(code, NULL, MADE_CODE, NULL);

    if (first) {
        object->index = first->index;
        array_push(&code->objects, object);
    } else {
        map_put(&code->objects_by_file, 0, object);
    }
    /* What was held comes second, as the process may have changed its user since. */
    object->jit = jit_of_process(pid);
    if (!object->jit)
        object->jit = held_take_jit(code->held, pid);
    if (!object->jit)
        object->jit = jit_guess(pid);
    return object;
}

static uint32_t function_of(struct code *code, const struct object *object, const struct body *body)
{
    char *in_object =
        text_format("%s:%s", text_file_name(image_facts(object->image)->path), body->name);
    const char *name = body_is_unnamed(body) ? in_object : body->name;
    const char *region = object->is_executable ? name : in_object;
    uint32_t function =
        tables_function(code->tables, name, object->image == code->vdso ? NULL : region,
                        object->index, body->declared);

    free(in_object);
    return function;
}

static void add_frames(struct code *code, struct place *place, const struct body *body,
                       struct source_position position)
{
    bool is_inline = body->kind == BODY_INLINE;

    if (is_inline)
        add_frames(code, place, body->parent, body->called_from);
    if (!is_inline || !code->request->no_inline)
        array_push(&place->frames,
                   tables_frame(code->tables, function_of(code, place->object, body), position,
                                is_inline));
}

static bool add_stub_frame(struct code *code, struct place *place)
{
    struct image *image = place->object->image;
    const char *callee =
        image_callee_name(image, place->address / ARCH_STUB_BYTES * ARCH_STUB_BYTES);
    struct cursor stub = image_cursor(image, place->address);
    uint64_t slot = arch_slot_of_stub(&stub);

    /* The stubs of .plt.got are half the size. */
    if (slot)
        callee = image_callee_name(image, slot);
    if (!callee)
        return false;

    char *name = text_format("%s@plt", callee);
    array_push(&place->frames, tables_bare_frame(code->tables, name, place->object->index));
    free(name);
    return true;
}

/* Go's own stacks, and the dynamic loader's first instructions, have no mark at their ends. */
static bool ends_stack(const struct place *place)
{
    static const char *const go_roots[] = {
        "runtime.goexit", "runtime.mstart",    "runtime.rt0_go",
        "runtime.mcall",  "runtime.morestack", "runtime.systemstack",
    };
    const struct image_facts *facts = image_facts(place->object->image);

    for (size_t i = 0; facts->is_go && place->body && i < COUNT_OF(go_roots); i++)
        if (strcmp(place->body->name, go_roots[i]) == 0)
            return true;
    return facts->is_loader && place->address - facts->entry < LOADER_ENTRY_SIZE;
}

static void name_place(struct code *code, struct place *place)
{
    struct image *image = place->object->image;
    const struct body *body = place->body = image_body_at(image, place->address);

    place->ends_stack = ends_stack(place);
    if (body && (!body_is_unnamed(body) || !add_stub_frame(code, place)))
        add_frames(code, place, image_innermost_at(image, body, place->address),
                   image_position_at(image, body, place->address));
}

/* Made code gets a frame for each address, which jit_finish names. */
static uint32_t frame_of_unknown(struct code *code, const struct object *object)
{
    struct profile *profile = code->tables->profile;
    const char *path = profile->objects.items[object->index].path;
    char *name = *path == '[' ? text_copy(path) : text_format("[%s]", text_file_name(path));
    uint32_t frame = tables_bare_frame(code->tables, name, object->index);

    free(name);
    if (object->jit) {
        array_push(&profile->frames, profile->frames.items[frame]);
        return (uint32_t)profile->frames.count - 1;
    }
    if (!object->image)
        tables_note(
            code->tables,
            "code in %s has no names: the file is unreadable, was replaced, or is not " ARCH_NAME,
            path);
    return frame;
}

struct place *object_place(struct code *code, struct object *object, uint64_t address)
{
    struct place *place = map_get(&object->places, address);
    if (place)
        return place;

    place = must_alloc(1, sizeof *place);
    *place = (struct place){.object = object, .address = address};
    if (object->image)
        name_place(code, place);
    if (!place->frames.count)
        array_push(&place->frames, frame_of_unknown(code, object));
    filter_mark(code, place);
    map_put(&object->places, address, place);
    return place;
}

void code_free(struct code *code)
{
    array_each (each, &code->objects) {
        struct object *object = *each;
        map_each (entry, &object->places) {
            struct place *place = entry->value;
            array_free(&place->frames);
            free(place->unwinding);
            free(place);
        }
        map_each (entry, &object->flows)
            flow_free(entry->value);
        map_free(&object->flows);
        map_free(&object->places);
        filter_free(code, object);
        free(object);
    }
    array_free(&code->objects);
    map_free(&code->objects_by_file);
    image_cache_free(&code->image_cache);
    if (code->vdso)
        image_close(code->vdso);
}
