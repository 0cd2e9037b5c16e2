/* The inside of an image. Each part is built by its own file, when a question first needs it. */
#pragma once

#include "binary/image.h"
#include "binary/image/elf/elf_file.h"

#include <stdlib.h>

/* See dwarf_of_sections. */
struct dwarf_view {
    struct elf_file *sections;
    struct Dwarf *dwarf;
};

struct image {
    struct image_facts facts;
    char *root; /* or NULL */
    struct elf_file *file;
    const uint8_t *mapped;
    ARRAY(Elf64_Phdr) segments;
    ARRAY(void *) kept;
    char *unused; /* by image_allocate, in the last chunk that it took */
    size_t room;

    struct tables *tables;
    struct relocations *relocations;
    struct symbol_index *own_symbols, *debug_symbols;
    struct unwind_index *eh_frame, *debug_frame;
    struct elf_file *debug_file, *shared_file, *go_supplement;
    bool looked_for_debug_file, looked_for_shared_file, looked_for_go_supplement;
    struct debug_info *debug_info;
    struct map dwarf_views; /* by their Dwarf */
    struct split_units *split_units;
    struct go_table *go_table;
    struct runtimes *runtimes;
    struct name_index *name_index;
    struct fold_lists *fold_lists;
    address_ranges restartable_sequences;
    bool looked_for_sequences;
    struct map memos;
    struct map source_texts; /* by the hash of their paths */
    struct map bodies;       /* out-of-line ones, by entry */
};

/* ---- image.c ---- */

/* Frees `memory` when the image is closed, and returns it. */
void *image_keep(struct image *image, void *memory);
/* Zeroed, and kept likewise, for the small records of which each function has some. */
void *image_allocate(struct image *image, size_t size) __attribute__((returns_nonnull));
/* For a map whose values are arrays: the key's, which is made if need be. */
void *map_array(struct map *map, uint64_t key) __attribute__((returns_nonnull));
void map_free_arrays(struct map *map);
const Elf64_Phdr *image_segment(const struct image *image, uint32_t type);
/* The value of an entry of the dynamic section, or 0. */
uint64_t image_dynamic(const struct image *image, int64_t tag);

/* ---- dwarf/units.c ---- */

/* libdw's view of these sections, or NULL. It lasts as long as the image, and so must the bytes. */
struct Dwarf *dwarf_of_sections(struct image *image, const struct section *sections, size_t count);
/* The sections that such a view was made of. */
const struct elf_file *dwarf_sections(const struct image *image, const struct Dwarf *dwarf);

/* ---- dwarf/mentions.c ---- */

/* Whether a string in the DWARF of this one file may contain `word`. */
bool file_mentions(const struct image *image, const struct elf_file *file, const char *word);

/* ---- search/name_index.c, search/folded.c ---- Both take NULL. */

void name_index_free(struct name_index *index);
void fold_lists_free(struct fold_lists *lists);

/* ---- elf/relocations.c ---- */

/* One more than the highest symbol number that a relocation uses. */
size_t relocations_symbol_count(struct image *image);

/* ---- dwarf/debug_file.c, dwarf/debuginfod.c ---- */

/* The separate file with the image's debug data, or NULL. Failing a real one, it is made from
 * Go's table or from MiniDebugInfo. */
struct elf_file *debug_file_of(struct image *image);
const struct elf_file *debug_file_or_own(struct image *image);
/* The file to which dwz moved the debug data that it shares with other images, or NULL. */
const struct elf_file *debug_file_shared(struct image *image);
/* What Go's table knows and the image's real DWARF lacks, or NULL. */
const struct elf_file *debug_file_go_supplement(struct image *image);
/* Where split DWARF may be, best first. `built_in` is the compiler's folder, or NULL. */
text_list debug_file_package_paths(struct image *image);
text_list debug_file_dwo_paths(struct image *image, const char *built_in, const char *name);
/* Asks the servers in DEBUGINFOD_URLS, if that is set. The caller closes the file. */
struct elf_file *debuginfod_fetch(const char *build_id, const char *for_path);

/* ---- progress.c ---- A line on a terminal's standard error, once work has taken a second. */

struct progress {
    const char *doing, *path;
    uint64_t next_ns;
    bool is_shown;
};

struct progress progress_start(const char *doing, const char *path);
void progress_step(struct progress *progress, size_t done, size_t total);
void progress_end(struct progress *progress);
