/* Symbols: the tables as the file has them, and an index of the functions in them. */
#pragma once

#include "binary/image/internal.h"
#include "binary/image/names/names.h"

/* ---- symbol_tables.c ---- */

struct symbol_table {
    const Elf64_Sym *entries;
    size_t count;
    struct bytes strings; /* ends in a NUL */
    struct bytes versions;
    const uint16_t *initials; /* of each name, so that a search need not visit the strings */
    const struct elf_file *file;
};

struct tables {
    struct symbol_table dynamic, full;
};

const struct tables *tables_of(struct image *image);
struct symbol_table table_read(const struct elf_file *file, uint32_t type);
const char *table_name(const struct symbol_table *table, size_t index);

/* ---- symbols.c ---- */

struct symbol {
    uint64_t address, end;
    const char *text;        /* without its @VERSION */
    const char *named_as;    /* `text`, or a symbol that says more plainly whose code it is */
    uint32_t source_file;    /* numbers the file of a local symbol; 0 for any other */
    bool is_ifunc, is_sized; /* without a size, `end` is only where something else starts */
    bool is_typed, is_cold, is_weak;
    struct symbol *owner;        /* of a cold piece, if it was found */
    struct symbol *next_cold;    /* chains an owner's pieces */
    struct symbol *next_derived; /* see symbol_derived_from */
    const struct names *names;
    const struct body *body; /* under this symbol's name */
};

/* By address, and among aliases the best known name first. */
struct symbol_index {
    struct symbol *items;
    size_t count;
    struct map derived; /* see symbol_derived_from */
};

struct symbol_index *symbols_of_file(struct image *image);
/* Those of the separate debug file too, if the image is stripped. */
struct symbol_index *symbols_of(struct image *image);
/* The first of those that start at `address`, or NULL. */
struct symbol *symbol_at(const struct symbol_index *index, uint64_t address);
struct symbol *symbol_around(const struct symbol_index *index, uint64_t address);
/* The next that starts at the same address, or NULL. */
struct symbol *symbol_alias(const struct symbol_index *index, struct symbol *symbol);
/* Every symbol that starts at `address`. */
#define symbol_each_at(alias, index, address)                                                      \
    for (struct symbol * (alias) = symbol_at(index, address); alias;                               \
         (alias) = symbol_alias(index, alias))
/* The one of those that has this text, or NULL. */
struct symbol *symbol_named_at(const struct symbol_index *index, uint64_t address,
                               const char *text);
const struct names *symbol_names(struct image *image, struct symbol *symbol);
/* Lists those that are `linker_name` with a suffix that is no clone's or part's. */
struct symbol *symbol_derived_from(const struct symbol_index *index, const char *linker_name);

/* ---- bodies/wrappers.c ---- */

/* Whether the code in `range` has a direct call, or a jump if that is allowed, to `target`. */
bool code_leads_to(const struct image *image, struct address_range range, uint64_t target,
                   bool or_jumps);

/* ---- bodies/thunks.c ---- */

/* A C++ thunk may hold a copy of its function, of which DWARF says nothing. Returns that function's
 * symbol, which the caller frees; NULL for anything else. */
char *thunk_copied_from(struct image *image, const struct symbol *thunk);
