/* Opening an ELF file, refusing those that are not ours to read, and finding sections. */
#include "elf_file.h"

#include <errno.h>
#include <gelf.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_BUILD_ID = 64, LARGEST_NOTES = 1 << 16 };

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

int elf_file_open_path(const char *path, struct error *err)
{
    int fd = file_open_regular(path);

    if (fd < 0 && (errno == EISDIR || errno == ENXIO))
        refuse_kind(path, errno == EISDIR, err);
    else if (fd < 0)
        error_from_errno(err, "cannot open %s", path);
    return fd;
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
        return error_set(err, "%s is a 32-bit ELF file; only x86-64 code can be measured", path);
    if ((size_t)got < sizeof *header)
        return refuse_truncated(file, err);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
        header->e_machine != EM_X86_64)
        return error_set(err, "%s is built for %s; only x86-64 code can be measured", path,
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
    (void)elf_version(EV_CURRENT); /* elf_begin fails if this did */
    file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
    if (!file->elf || elf_kind(file->elf) != ELF_K_ELF)
        return error_set(err, "%s has a damaged ELF header; copy or build it again", file->path);
    file->build_id = find_build_id(file);
    return true;
}

struct elf_file *elf_file_from_fd(int fd, const char *path, struct error *err)
{
    struct elf_file *file = must_alloc(1, sizeof *file);

    file->fd = fd;
    file->path = text_copy(path);
    if (read_size(file, err) && read_header(file, err) && begin(file, err))
        return file;
    elf_file_close(file);
    return NULL;
}

struct elf_file *elf_file_open(const char *path, struct error *err)
{
    int fd = elf_file_open_path(path, err);

    return fd < 0 ? NULL : elf_file_from_fd(fd, path, err);
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    (void)elf_end(file->elf);
    (void)close(file->fd);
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
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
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

struct bytes elf_file_contents(const struct elf_file *file, Elf_Scn *section)
{
    const Elf64_Shdr *header = section ? elf64_getshdr(section) : NULL;

    if (!header || ((header->sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0))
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
