/* Finding the separate files with an image's debug data, and checking that they are its own. */
#include "binary/image/go/pclntab.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

struct wanted {
    const struct image *image;
    const char *build_id; /* or NULL */
    bool has_checksum;
    uint32_t checksum;
};

static bool has_checksum(const struct elf_file *file, uint32_t expected)
{
    uint8_t chunk[1 << 16];
    uLong sum = 0;

    for (size_t done = 0; done < file->size;) {
        ssize_t got = pread(file->fd, chunk, sizeof chunk, (off_t)done);
        if (got <= 0)
            return false;
        sum = crc32(sum, chunk, (uInt)got);
        done += (size_t)got;
    }
    return sum == expected;
}

static bool is_wanted(const struct wanted *wanted, const struct elf_file *file)
{
    if (wanted->build_id && file->build_id)
        return strcmp(wanted->build_id, file->build_id) == 0;
    return wanted->has_checksum && has_checksum(file, wanted->checksum);
}

static struct elf_file *try_path(const struct wanted *wanted, const char *path)
{
    struct error err;
    struct elf_file *file = elf_file_open(path, &err);

    if (!file) {
        if (err.number != ENOENT && err.number != ENOTDIR)
            say_verbose("no debug data there: %s", err.text);
        return NULL;
    }
    /* A link may have the name of the stripped file itself, which then turns up first. */
    if (elf_file_section(file, ".debug_info") || elf_file_section(file, ".debug_str") ||
        (elf_file_section(file, ".symtab") && !elf_file_section(file, ".text"))) {
        if (is_wanted(wanted, file)) {
            say_verbose("debug data for %s: %s", wanted->image->facts.path, path);
            return file;
        }
        say_note("ignoring %s: it is from another build than %s", path, wanted->image->facts.path);
    }
    elf_file_close(file);
    return NULL;
}

/* The target's view of the file system, then ours. Takes over `path`. */
static void add_in_both_roots(const struct image *image, char *path, text_list *paths)
{
    if (image->root && path[0] == '/')
        array_push(paths, text_format("%s%s", image->root, path));
    array_push(paths, path);
}

/* Frees `path`. */
static struct elf_file *try_both_roots(const struct wanted *wanted, char *path)
{
    struct elf_file *file = NULL;
    text_list paths = {0};

    add_in_both_roots(wanted->image, path, &paths);
    for (size_t i = 0; !file && i < paths.count; i++)
        file = try_path(wanted, paths.items[i]);
    text_list_free(&paths);
    return file;
}

static struct elf_file *find_by_build_id(const struct wanted *wanted)
{
    const char *id = wanted->build_id;

    if (!id)
        return NULL;
    return try_both_roots(wanted, text_format(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2));
}

/* With symbolic links resolved where they can be, since debug files lie beside the real file. */
static char *folder_of(const char *path)
{
    char *real = realpath(path, NULL);
    const char *whole = real ? real : path;
    const char *name = text_file_name(whole);
    char *folder =
        name == whole ? text_copy(".") : text_copy_part(whole, (size_t)(name - whole - 1));

    free(real);
    return folder;
}

static struct elf_file *find_by_link(const struct image *image)
{
    static const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", "/.debug"}, {DEBUG_FOLDER, ""}};
    struct cursor link = cursor_in(elf_file_read(image->file, ".gnu_debuglink"), 0);
    const char *name = cursor_string(&link);

    cursor_skip(&link, -link.address % 4);
    struct wanted wanted = {image, image->facts.build_id, true,
                            (uint32_t)cursor_unsigned(&link, 4)};
    if (link.failed)
        return NULL;

    char *folder = folder_of(image->facts.path);
    struct elf_file *file = NULL;
    for (size_t i = 0; !file && i < COUNT_OF(places); i++)
        file = try_both_roots(
            &wanted, text_format("%s%s%s/%s", places[i].before, folder, places[i].after, name));
    free(folder);
    return file;
}

/* MiniDebugInfo: a file with the symbols that are not in .dynsym, compressed into a section. */
static struct elf_file *unpack_symbols(const struct image *image)
{
    struct bytes packed = elf_file_read(image->file, ".gnu_debugdata");
    if (!packed.size)
        return NULL;

    struct bytes whole = decompress_xz(packed);
    struct error err = {0};
    struct elf_file *file = elf_file_from_memory(whole, image->facts.path, &err);
    if (file)
        say_verbose("debug data for %s: its .gnu_debugdata", image->facts.path);
    else
        say_note("cannot read the symbols in .gnu_debugdata of %s: %s", image->facts.path,
                 err.number ? strerror(err.number) : "the section is damaged");
    free((void *)whole.data);
    return file;
}

struct elf_file *debug_file_of(struct image *image)
{
    struct wanted wanted = {.image = image, .build_id = image->facts.build_id};

    if (image->looked_for_debug_file || elf_file_section(image->file, ".debug_info"))
        return image->debug_file;
    image->looked_for_debug_file = true;
    image->debug_file = find_by_build_id(&wanted);
    if (!image->debug_file)
        image->debug_file = find_by_link(image);
    if (!image->debug_file && wanted.build_id)
        image->debug_file = debuginfod_fetch(wanted.build_id, image->facts.path);
    if (!image->debug_file)
        image->debug_file = go_debug_file(image, false);
    if (!image->debug_file)
        image->debug_file = unpack_symbols(image);
    return image->debug_file;
}

const struct elf_file *debug_file_or_own(struct image *image)
{
    return debug_file_of(image) ? image->debug_file : image->file;
}

static struct elf_file *find_shared(const struct image *image, const struct elf_file *holder)
{
    struct cursor link = cursor_in(elf_file_read(holder, ".gnu_debugaltlink"), 0);
    const char *name = cursor_string(&link);
    /* Debian strips the DWARF from its programs, and leaves the link. */
    if (link.left < 2 || !elf_file_section(holder, ".debug_info"))
        return NULL;

    char *build_id = text_hex(link.at, link.left);
    char *folder = folder_of(holder->path);
    struct wanted wanted = {.image = image, .build_id = build_id};
    struct elf_file *file = try_both_roots(
        &wanted, name[0] == '/' ? text_copy(name) : text_format("%s/%s", folder, name));
    if (!file)
        file = find_by_build_id(&wanted);
    if (!file)
        file = debuginfod_fetch(build_id, image->facts.path);
    if (!file)
        say_note("cannot find %s, which holds part of the debug data of %s; inlined calls may be "
                 "missed until it is installed",
                 name, image->facts.path);
    free(folder);
    free(build_id);
    return file;
}

const struct elf_file *debug_file_shared(struct image *image)
{
    if (!image->looked_for_shared_file)
        image->shared_file = find_shared(image, debug_file_or_own(image));
    image->looked_for_shared_file = true;
    return image->shared_file;
}

const struct elf_file *debug_file_go_supplement(struct image *image)
{
    const struct elf_file *file = debug_file_or_own(image);
    bool has_real_dwarf = file->fd >= 0 && elf_file_section(file, ".debug_info");

    /* With cgo, -ldflags=-w leaves the DWARF of the C code. */
    if (!image->looked_for_go_supplement && image->facts.is_go && has_real_dwarf)
        image->go_supplement = go_debug_file(image, file_mentions(image, file, "Go cmd/compile"));
    image->looked_for_go_supplement = true;
    return image->go_supplement;
}

text_list debug_file_package_paths(struct image *image)
{
    char *real = realpath(image->facts.path, NULL);
    const char *program = real ? real : image->facts.path;
    text_list paths = {0};

    add_in_both_roots(image, text_format("%s.dwp", program), &paths);
    add_in_both_roots(image, text_format(DEBUG_FOLDER "%s.dwp", program), &paths);
    if (debug_file_of(image)) {
        char *folder = folder_of(image->debug_file->path);
        array_push(&paths, text_format("%s.dwp", image->debug_file->path));
        array_push(&paths, text_format("%s/%s.dwp", folder, text_file_name(program)));
        free(folder);
    }
    free(real);
    return paths;
}

text_list debug_file_dwo_paths(struct image *image, const char *built_in, const char *name)
{
    char *folder = folder_of(debug_file_or_own(image)->path);
    text_list paths = {0};

    add_in_both_roots(image, *name == '/' ? text_copy(name) : text_format("%s/%s", folder, name),
                      &paths);
    if (built_in && *name != '/')
        add_in_both_roots(image,
                          *built_in == '/' ? text_format("%s/%s", built_in, name)
                                           : text_format("%s/%s/%s", folder, built_in, name),
                          &paths);
    if (strchr(name, '/'))
        add_in_both_roots(image, text_format("%s/%s", folder, text_file_name(name)), &paths);
    free(folder);
    return paths;
}
