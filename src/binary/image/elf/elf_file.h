/* An ELF file as libelf sees it: the program's own, or one that holds its debug data.
 * Sections are copied when first asked for, so a later change to the file cannot undo a check. */
#pragma once

#include "base/cursor.h"

#include <libelf.h>

struct elf_file {
    char *path;
    int fd;
    size_t size;
    Elf *elf;
    Elf64_Ehdr header;
    char *build_id; /* in hex, or NULL */
    /* What libelf's view points to and does not own. Reading a section may add to it. */
    ARRAY(void *) *buffers;
};

struct section {
    const char *name;
    struct bytes contents;
};

/* Takes over `fd`, also on failure. */
struct elf_file *elf_file_from_fd(int fd, const char *path, struct error *err);
/* `err->number` is 0 if what is there is no regular file. */
struct elf_file *elf_file_open(const char *path, struct error *err);
/* Copies the bytes. */
struct elf_file *elf_file_from_memory(struct bytes bytes, const char *name, struct error *err);
/* One that has only these sections, and no descriptor. Their bytes must outlast it. */
struct elf_file *elf_file_of_sections(const char *name, const struct section *sections,
                                      size_t count);
/* Closes its descriptor. The sections that were read stay. */
void elf_file_read_no_more(struct elf_file *file);
void elf_file_close(struct elf_file *file);

/* `name` as ".debug_info" also finds ".zdebug_info". NULL if it is absent or has no contents. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);
Elf_Scn *elf_file_next_section(const struct elf_file *file, const char *name, Elf_Scn *after);
Elf_Scn *elf_file_section_of_type(const struct elf_file *file, uint32_t type);
/* Uncompressed. Empty if the section is absent or damaged. */
struct bytes elf_file_contents(const struct elf_file *file, Elf_Scn *section);
struct bytes elf_file_read(const struct elf_file *file, const char *name);

/* Decompression of untrusted bytes. The caller frees the data, which is NULL if the input is
 * damaged or would grow beyond what real debug data does. */
struct bytes decompress_zstd(struct bytes packed, uint64_t size);
struct bytes decompress_xz(struct bytes packed);

/* Maps a whole file. If it is then cut short, the lost part reads as zeros and raises no SIGBUS. */
const uint8_t *mapping_open(int fd, size_t size);
void mapping_close(const uint8_t *start);
