/* Opening and closing an image, and what its program headers say. */
#include "binary/image/dwarf/debug_info.h"

#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <sys/param.h>
#include <zlib.h>

void *image_keep(struct image *image, void *memory)
{
    if (memory)
        array_push(&image->kept, memory);
    return memory;
}

void *image_allocate(struct image *image, size_t size)
{
    enum { CHUNK = 16 << 10 };

    size = roundup(size, sizeof(void *));
    if (size > image->room) {
        image->room = MAX(size, CHUNK);
        image->unused = image_keep(image, must_alloc(image->room, 1));
    }
    image->room -= size;
    return image->unused + image->room;
}

void *map_array(struct map *map, uint64_t key)
{
    void *array = map_get(map, key);

    if (!array)
        map_put(map, key, array = must_alloc(1, sizeof(ARRAY(char))));
    return array;
}

void map_free_arrays(struct map *map)
{
    map_each (entry, map) {
        free(*(void **)entry->value);
        free(entry->value);
    }
    map_free(map);
}

const struct image_facts *image_facts(const struct image *image)
{
    return &image->facts;
}

const uint8_t *image_bytes(const struct image *image, uint64_t address, size_t *size)
{
    array_each (segment, &image->segments) {
        uint64_t offset = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && offset < segment->p_filesz) {
            *size = segment->p_filesz - offset;
            return image->mapped + segment->p_offset + offset;
        }
    }
    *size = 0;
    return NULL;
}

struct cursor image_cursor(const struct image *image, uint64_t address)
{
    size_t size;
    const uint8_t *bytes = image_bytes(image, address, &size);

    return (struct cursor){.at = bytes, .left = size, .address = address, .failed = !bytes};
}

struct cursor image_code(const struct image *image, struct address_range range)
{
    struct cursor rest = image_cursor(image, range.start);

    return cursor_take(&rest, range.end - range.start);
}

bool code_next(struct cursor *code, struct instruction *out)
{
    return code->left && arch_decode(code->at, code->left, code->address, out) &&
           cursor_skip(code, out->length);
}

bool instruction_leaves(const struct instruction *insn, struct address_range code)
{
    return insn->kind == INSN_RETURN || insn->kind == INSN_JUMP_INDIRECT ||
           ((insn->kind == INSN_JUMP || insn->kind == INSN_BRANCH) &&
            !range_holds(code, insn->target));
}

bool image_address_of_code_offset(const struct image *image, uint64_t offset, uint64_t *address)
{
    array_each (segment, &image->segments) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            offset >= segment->p_offset - segment->p_offset % MEMORY_PAGE &&
            offset < segment->p_offset + segment->p_filesz) {
            *address = segment->p_vaddr + offset - segment->p_offset;
            return true;
        }
    }
    return false;
}

bool image_holds_code(const struct image *image, struct address_range range)
{
    if (range.start == 0 || range.start >= range.end)
        return false;
    array_each (code, &image->facts.code)
        if (code->start <= range.start && range.end <= code->end)
            return true;
    return false;
}

const Elf64_Phdr *image_segment(const struct image *image, uint32_t type)
{
    array_each (segment, &image->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

static bool find_dynamic(const struct image *image, int64_t tag, uint64_t *value)
{
    const Elf64_Phdr *segment = image_segment(image, PT_DYNAMIC);
    if (!segment)
        return false;

    struct cursor cursor = image_cursor(image, segment->p_vaddr);
    for (Elf64_Dyn entry; cursor_copy(&cursor, &entry, sizeof entry) && entry.d_tag != DT_NULL;) {
        if (entry.d_tag == tag) {
            *value = entry.d_un.d_val;
            return true;
        }
    }
    return false;
}

uint64_t image_dynamic(const struct image *image, int64_t tag)
{
    uint64_t value;

    return find_dynamic(image, tag, &value) ? value : 0;
}

static const char *path_at(struct image *image, uint64_t address)
{
    struct cursor cursor = image_cursor(image, address);
    char path[PATH_MAX + 1] = "";

    cursor_copy(&cursor, path, MIN(cursor.left, PATH_MAX));
    return *path ? image_keep(image, text_copy(path)) : NULL;
}

static bool add_loaded_segment(struct image *image, const Elf64_Phdr *segment, struct error *err)
{
    struct image_facts *facts = &image->facts;
    struct address_range range = {segment->p_vaddr, segment->p_vaddr + segment->p_memsz};
    size_t size = image->file->size;

    if (segment->p_filesz &&
        (segment->p_offset > size || segment->p_filesz > size - segment->p_offset))
        return error_set(err,
                         "%s is truncated: it ends after %zu bytes, inside a segment; copy or "
                         "build it again",
                         facts->path, size);
    if (range.end < range.start || segment->p_filesz > segment->p_memsz)
        return error_set(err, "%s has a damaged program header; copy or build it again",
                         facts->path);
    facts->extent.start = MIN(facts->extent.start, range.start);
    facts->extent.end = MAX(facts->extent.end, range.end);
    if (segment->p_flags & PF_X)
        array_push(&facts->code, range);
    return true;
}

static bool read_segments(struct image *image, struct error *err)
{
    const char *path = image->facts.path;
    unsigned type = image->file->header.e_type;
    GElf_Phdr segment;

    if (type == ET_REL)
        return error_set(err, "%s is a relocatable object file; link it first", path);
    if (type != ET_EXEC && type != ET_DYN)
        return error_set(err, "%s is %s; name a program or a library", path,
                         type == ET_CORE ? "a core dump" : "an unknown kind of ELF file");
    image->facts.extent.start = UINT64_MAX;
    for (int i = 0; gelf_getphdr(image->file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && !add_loaded_segment(image, &segment, err))
            return false;
        array_push(&image->segments, segment);
    }
    if (!image_segment(image, PT_LOAD))
        return error_set(err, "%s has nothing to load; name a program or a library", path);
    return true;
}

static void read_facts(struct image *image)
{
    struct image_facts *facts = &image->facts;
    const Elf64_Phdr *interpreter = image_segment(image, PT_INTERP);
    const Elf64_Phdr *relro = image_segment(image, PT_GNU_RELRO);
    uint64_t value;

    facts->entry = image->file->header.e_entry;
    facts->build_id = image->file->build_id;
    if (interpreter)
        facts->interpreter = path_at(image, interpreter->p_vaddr);
    if (relro)
        facts->relro = (struct address_range){relro->p_vaddr, relro->p_vaddr + relro->p_memsz};
    if (find_dynamic(image, DT_SONAME, &value))
        facts->soname = path_at(image, image_dynamic(image, DT_STRTAB) + value);
    facts->is_loader = facts->soname && text_starts_with(facts->soname, "ld-");
    facts->has_text_relocations =
        find_dynamic(image, DT_TEXTREL, &value) || (image_dynamic(image, DT_FLAGS) & DF_TEXTREL);
    facts->has_restartable_sequences = elf_file_section(image->file, "__rseq_cs");
    facts->is_go = elf_file_section(image->file, ".go.buildinfo") ||
                   elf_file_section(image->file, ".note.go.buildid") ||
                   elf_file_section(image->file, ".gopclntab");
}

static bool load(struct image *image, struct error *err)
{
    /* The descriptor stays open for sections that are read later; the target must not get it. */
    if (fcntl(image->file->fd, F_SETFD, FD_CLOEXEC) != 0)
        return error_from_errno(err, "cannot keep %s open", image->facts.path);
    if (!read_segments(image, err))
        return false;
    image->mapped = mapping_open(image->file->fd, image->file->size);
    if (!image->mapped)
        return error_from_errno(err, "cannot map %s", image->facts.path);
    read_facts(image);
    return true;
}

/* Takes over `file`, which may be NULL. */
static struct image *image_of_file(struct elf_file *file, const char *root, struct error *err)
{
    if (!file)
        return NULL;

    struct image *image = must_alloc(1, sizeof *image);
    image->file = file;
    image->facts.path = file->path;
    image->root = root ? image_keep(image, text_copy(root)) : NULL;
    if (load(image, err))
        return image;
    image_close(image);
    return NULL;
}

struct image *image_open_fd(int fd, const char *path, const char *root, struct error *err)
{
    return image_of_file(elf_file_from_fd(fd, path, err), root, err);
}

struct image *image_open(const char *path, struct error *err)
{
    return image_of_file(elf_file_open(path, err), NULL, err);
}

bool image_file_has_build_id(int fd, const char *build_id)
{
    struct error ignored;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    struct elf_file *file = copy < 0 ? NULL : elf_file_from_fd(copy, "", &ignored);
    bool has_it = file && file->build_id && strcmp(file->build_id, build_id) == 0;

    elf_file_close(file);
    return has_it;
}

uint32_t image_checksum(const struct image *image)
{
    return (uint32_t)crc32_z(0, image->mapped, image->file->size);
}

struct image *image_open_memory(const void *bytes, size_t size, const char *name, struct error *err)
{
    return image_of_file(elf_file_from_memory((struct bytes){bytes, size}, name, err), NULL, err);
}

void image_close(struct image *image)
{
    if (!image)
        return;
    name_index_free(image->name_index);
    fold_lists_free(image->fold_lists);
    debug_info_close(image->debug_info);
    split_units_close(image);
    map_each (entry, &image->dwarf_views) {
        struct dwarf_view *view = entry->value;
        (void)dwarf_end(view->dwarf);
        elf_file_close(view->sections);
    }
    map_free(&image->dwarf_views);
    elf_file_close(image->go_supplement);
    elf_file_close(image->shared_file);
    elf_file_close(image->debug_file);
    elf_file_close(image->file);
    mapping_close(image->mapped);
    array_each (memory, &image->kept)
        free(*memory);
    array_free(&image->kept);
    array_free(&image->segments);
    array_free(&image->facts.code);
    array_free(&image->restartable_sequences);
    map_free(&image->bodies);
    map_free(&image->memos);
    map_free(&image->source_texts);
    free(image);
}

struct map *image_memos(struct image *image)
{
    return &image->memos;
}
