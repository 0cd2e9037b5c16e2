/* Opening an ELF file, refusing those that are not ours to read, and finding sections. */
#include "elf_file.h"

#include "asm/elf.h"
#include "base/buffer.h"

#include <errno.h>
#include <gelf.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_BUILD_ID = 64, LARGEST_NOTES = 1 << 16 };
enum { COMPRESSED_BY_ZSTD = 2 }; /* newer than Debian 12's elf.h */

static bool refuse_kind(const char *path, bool is_directory, struct error *err)
{
    return error_set(err, "%s is %s; name a program or a library", path,
                     is_directory ? "a directory" : "not a regular file");
}

static bool read_size(struct elf_file *file, struct error *err)
{
    struct stat status;

    if (fstat(file->fd, &status) != 0)
        return error_from_errno(err, "cannot read %s", file->path);
    file->size = (size_t)status.st_size;
    return S_ISREG(status.st_mode) || refuse_kind(file->path, S_ISDIR(status.st_mode), err);
}

static const char *machine_name(unsigned machine)
{
    switch (machine) {
    case EM_AARCH64:
        return "AArch64";
    case EM_RISCV:
        return "RISC-V";
    case EM_PPC64:
        return "PowerPC";
    default:
        return "another processor";
    }
}

static bool fits(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    return size == 0 || (offset <= file->size && size <= file->size - offset);
}

static bool refuse_truncated(const struct elf_file *file, struct error *err)
{
    return error_set(err,
                     "%s is truncated: it ends after %zu bytes, short of what its headers "
                     "describe; copy or build it again",
                     file->path, file->size);
}

static bool read_header(struct elf_file *file, struct error *err)
{
    Elf64_Ehdr *header = &file->header;
    const char *path = file->path;
    ssize_t got = file->size ? pread(file->fd, header, sizeof *header, 0) : 0;

    if (got < 0)
        return error_from_errno(err, "cannot read %s", path);
    if (memcmp(header->e_ident, "#!", 2) == 0)
        return error_set(err, "%s is a script, not an ELF file; name its interpreter", path);
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return error_set(err, "%s is not an ELF file; name a program or a library", path);
    if (header->e_ident[EI_CLASS] == ELFCLASS32)
        return error_set(err, "%s is a 32-bit ELF file; only " ARCH_NAME " code can be measured",
                         path);
    if ((size_t)got < sizeof *header)
        return refuse_truncated(file, err);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
        header->e_machine != ARCH_ELF_MACHINE)
        return error_set(err, "%s is built for %s; only " ARCH_NAME " code can be measured", path,
                         machine_name(header->e_machine));
    if (!fits(file, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)) ||
        !fits(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return refuse_truncated(file, err);
    return true;
}

static char *build_id_in(Elf_Data *notes)
{
    GElf_Nhdr note;
    size_t name, value;

    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &value)) != 0;) {
        const uint8_t *data = notes->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(data + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0 && note.n_descsz >= 2 &&
            note.n_descsz <= LONGEST_BUILD_ID)
            return text_hex(data + value, note.n_descsz);
    }
    return NULL;
}

static char *find_build_id(const struct elf_file *file)
{
    Elf_Scn *section = elf_file_section(file, ".note.gnu.build-id");
    char *id = section ? build_id_in(elf_getdata(section, NULL)) : NULL;
    GElf_Phdr segment;

    for (int i = 0; !id && gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_NOTE && segment.p_filesz <= LARGEST_NOTES)
            id = build_id_in(elf_getdata_rawchunk(file->elf, (int64_t)segment.p_offset,
                                                  segment.p_filesz,
                                                  segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
    return id;
}

static bool begin(struct elf_file *file, struct error *err)
{
    file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
    if (!file->elf || elf_kind(file->elf) != ELF_K_ELF)
        return error_set(err, "%s has a damaged ELF header; copy or build it again", file->path);
    file->build_id = find_build_id(file);
    return true;
}

static struct elf_file *elf_file_new(int fd, const char *path)
{
    struct elf_file *file = must_alloc(1, sizeof *file);

    (void)elf_version(EV_CURRENT); /* libelf opens nothing if this failed */
    file->fd = fd;
    file->path = text_copy(path);
    file->buffers = must_alloc(1, sizeof *file->buffers);
    return file;
}

struct elf_file *elf_file_from_fd(int fd, const char *path, struct error *err)
{
    struct elf_file *file = elf_file_new(fd, path);

    if (read_size(file, err) && read_header(file, err) && begin(file, err))
        return file;
    elf_file_close(file);
    return NULL;
}

struct elf_file *elf_file_open(const char *path, struct error *err)
{
    int fd = file_open_regular(path);

    if (fd >= 0)
        return elf_file_from_fd(fd, path, err);
    if (errno == EISDIR || errno == ENXIO)
        refuse_kind(path, errno == EISDIR, err);
    else
        error_from_errno(err, "cannot open %s", path);
    return NULL;
}

struct elf_file *elf_file_from_memory(struct bytes bytes, const char *name, struct error *err)
{
    int fd = memfd_create("image", MFD_CLOEXEC);

    if (fd >= 0 && write(fd, bytes.data, bytes.size) == (ssize_t)bytes.size)
        return elf_file_from_fd(fd, name, err);
    error_from_errno(err, "cannot copy %s", name);
    if (fd >= 0)
        (void)close(fd);
    return NULL;
}

/* Readers ask for either view. */
static void replace_contents(Elf_Scn *section, struct bytes contents)
{
    Elf_Data *views[] = {elf_getdata(section, NULL), elf_rawdata(section, NULL)};

    for (size_t i = 0; i < COUNT_OF(views); i++) {
        if (views[i]) {
            views[i]->d_buf = (void *)contents.data;
            views[i]->d_size = contents.size;
        }
    }
}

/* The headers of a file whose sections each hold one byte. The last has their names. */
static byte_buffer write_headers(const struct section *sections, size_t count)
{
    byte_buffer bytes = {0}, names = {0};
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_shoff = sizeof header,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = (Elf64_Half)(count + 2),
        .e_shstrndx = (Elf64_Half)(count + 1),
    };

    buffer_append(&bytes, &header, sizeof header);
    buffer_append(&bytes, &(Elf64_Shdr){0}, sizeof(Elf64_Shdr));
    buffer_byte(&names, '\0');
    for (size_t i = 0; i < count; i++) {
        Elf64_Shdr section = {.sh_name = (Elf64_Word)names.count,
                              .sh_type = sections[i].contents.size ? SHT_PROGBITS : SHT_NOBITS,
                              .sh_size = 1};
        buffer_append(&bytes, &section, sizeof section);
        buffer_append(&names, sections[i].name, strlen(sections[i].name) + 1);
    }

    Elf64_Shdr last = {
        .sh_type = SHT_STRTAB, .sh_offset = bytes.count + sizeof last, .sh_size = names.count};
    buffer_append(&bytes, &last, sizeof last);
    buffer_append(&bytes, names.items, names.count);
    array_free(&names);
    return bytes;
}

struct elf_file *elf_file_of_sections(const char *name, const struct section *sections,
                                      size_t count)
{
    struct elf_file *file = elf_file_new(-1, name);
    byte_buffer headers = write_headers(sections, count);

    array_push(file->buffers, headers.items);
    file->elf = elf_memory((char *)headers.items, headers.count);
    if (!file->elf)
        memory_run_out();
    for (size_t i = 0; i < count; i++)
        replace_contents(elf_getscn(file->elf, i + 1), sections[i].contents);
    return file;
}

void elf_file_read_no_more(struct elf_file *file)
{
    if (file->fd < 0)
        return;
    (void)elf_cntl(file->elf, ELF_C_FDDONE);
    (void)close(file->fd);
    file->fd = -1;
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_file_read_no_more(file);
    (void)elf_end(file->elf);
    array_each (buffer, file->buffers)
        free(*buffer);
    array_free(file->buffers);
    free(file->buffers);
    free(file->build_id);
    free(file->path);
    free(file);
}

static const char *name_of(const struct elf_file *file, const Elf64_Shdr *header)
{
    size_t names;
    const char *name = NULL;

    if (elf_getshdrstrndx(file->elf, &names) == 0)
        name = elf_strptr(file->elf, names, header->sh_name);
    return name ? name : "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
    return elf_file_next_section(file, name, NULL);
}

Elf_Scn *elf_file_next_section(const struct elf_file *file, const char *name, Elf_Scn *after)
{
    for (Elf_Scn *section = after; (section = elf_nextscn(file->elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (!header || header->sh_type == SHT_NOBITS)
            continue;

        const char *own = name_of(file, header);
        if (text_starts_with(own, ".zdebug") ? strcmp(own + 2, name + 1) == 0
                                             : strcmp(own, name) == 0)
            return section;
    }
    return NULL;
}

Elf_Scn *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && header->sh_type == type)
            return section;
    }
    return NULL;
}

/* libelf 0.188 knows only zlib. A section that zstd refuses is left empty. */
static bool decompress(const struct elf_file *file, Elf_Scn *section)
{
    const Elf64_Chdr *header = elf64_getchdr(section);
    if (!header || header->ch_type != COMPRESSED_BY_ZSTD)
        return elf_compress(section, 0, 0) >= 0;

    const Elf_Data *data = elf_getdata(section, NULL);
    struct cursor packed = cursor_in((struct bytes){data->d_buf, data->d_size}, sizeof *header);
    struct bytes contents =
        decompress_zstd((struct bytes){packed.at, packed.left}, header->ch_size);
    array_push(file->buffers, (void *)contents.data);
    replace_contents(section, contents);
    elf64_getshdr(section)->sh_flags &= ~(Elf64_Xword)SHF_COMPRESSED;
    return true;
}

struct bytes elf_file_contents(const struct elf_file *file, Elf_Scn *section)
{
    const Elf64_Shdr *header = section ? elf64_getshdr(section) : NULL;

    if (!header || ((header->sh_flags & SHF_COMPRESSED) && !decompress(file, section)))
        return (struct bytes){0};
    if (text_starts_with(name_of(file, header), ".zdebug"))
        (void)elf_compress_gnu(section, 0, 0); /* fails if that was done before */

    const Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? (struct bytes){data->d_buf, data->d_size} : (struct bytes){0};
}

struct bytes elf_file_read(const struct elf_file *file, const char *name)
{
    return elf_file_contents(file, elf_file_section(file, name));
}
