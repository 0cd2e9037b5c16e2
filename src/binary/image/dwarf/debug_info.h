/* DWARF: its units, the copies of functions that they describe, and their line tables. */
#pragma once

#include "binary/image/internal.h"
#include "binary/image/names/names.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* A function in the source, as one unit knows it. */
struct function {
    Dwarf_Die die;
    const char *own_name, *linker_name; /* either may be NULL */
    struct instance *out_of_line;       /* a list, like the sites */
    struct instance *first_site, *last_site;
    const struct names *names; /* and `declared`: see function_names and function_declared */
    struct source_position declared;
    bool has_declared;
    const struct names *async_names; /* of the async fn whose body it is, on demand */
    uint64_t called_at; /* where a call of it goes, if that is known and it has no code there */
};

/* A copy of a function's code. */
struct instance {
    Dwarf_Die die;
    struct function *function;
    struct instance *parent; /* NULL if it is out of line */
    struct instance *next;   /* of the same function */
    struct instance *first_child, *sibling;
    address_ranges ranges; /* of an inline site, on demand */
    bool has_ranges;
    uint64_t entry;             /* out of line only */
    const struct body *body;    /* inline sites only; made on demand */
    const struct body *renamed; /* the same under the alias that was last asked for */
    const struct body *resumed; /* the same under the name of its async fn */
};

struct unit {
    Dwarf_Die die; /* the skeleton's, if the rest is in a .dwo file */
    bool is_skeleton, is_walked;
};

struct span {
    struct address_range range;
    void *owner;
};
typedef ARRAY(struct span) span_array;

/* The values of `folded_names`. */
struct lost_code {
    Dwarf_Die die;
    bool is_by_linker; /* the compiler made code for it */
};

struct debug_info {
    struct image *image;
    const struct elf_file *file; /* the one with the DWARF */

    ARRAY(struct unit) units;
    size_t walked_count;
    span_array unit_spans;
    struct map skeletons;      /* the unit, by the Dwarf_CU of its .dwo part */
    struct map instance_spans; /* a span_array of out-of-line instances, by unit */

    ARRAY(struct function *) functions;
    struct map functions_by_die;
    struct map instances_by_entry;
    struct map defined_names; /* of functions that have no code of their own, by hash */
    struct map folded_names;  /* of those, the ones that were compiled out of line */
    struct map unit_styles;   /* by Dwarf_CU; see die_lacks_scopes */
    struct map children;      /* of scopes, by DIE */
    struct map line_tables;   /* by Dwarf_CU */
};

/* ---- units.c ---- */

/* NULL if the image has no DWARF. */
struct debug_info *debug_info_of(struct image *image);
void debug_info_close(struct debug_info *info);
struct unit *unit_at(const struct debug_info *info, uint64_t address);
/* The DIE whose children describe the unit's code. */
Dwarf_Die unit_contents(struct debug_info *info, struct unit *unit);
/* Every unit that uses an inline function describes it, and GNU ld points them all at the one copy
 * that it keeps. True if the code that starts at `start` is such a copy from another unit. */
bool unit_lost_code(const struct debug_info *info, const struct unit *unit, uint64_t start);
void *span_owner(const span_array *spans, uint64_t address);
/* Appends those that are code, in DWARF's order. */
void die_ranges(const struct image *image, Dwarf_Die *die, address_ranges *out);
bool die_is_c(Dwarf_Die *die);

/* ---- attributes.c ---- */

/* How many references are followed from one DIE, since hostile ones may form a circle. */
enum { LONGEST_CHAIN = 16 };

/* Must hold of a file before libdw is given it. */
bool string_tables_end(const struct elf_file *file);
/* NULL if it is absent, empty or damaged. */
const char *die_string(Dwarf_Die *die, unsigned name);
/* Looks in the DIE's origin and specification too. */
const char *die_inherited_string(Dwarf_Die die, unsigned name);
/* Moves to the DIE that an attribute refers to, if there is one. */
bool die_follow(Dwarf_Die *die, unsigned name);

/* ---- mentions.c ---- */

/* Whether any name may contain `word`, leaving .dwo files aside. */
bool dwarf_mentions(struct image *image, const char *word);

/* ---- instances.c ---- */

/* Lists in `functions` at least those whose names contain `word`, or all if that is NULL.
 * Returns NULL if there can be none. */
struct debug_info *instances_load(struct image *image, const char *word);
/* The out-of-line one that holds `address`, or NULL. */
struct instance *instance_around(struct debug_info *info, uint64_t address);

/* A function's linker name, or else its own; or NULL. */
const char *die_symbol_name(Dwarf_Die die);
/* Whether its unit has the least debug data, in which nothing stands in a namespace or type. */
bool die_lacks_scopes(struct debug_info *info, Dwarf_Die *die);

/* ---- call_sites.c ---- */

bool call_site_callee(const Dwarf_Die *call, Dwarf_Die *callee);
/* False unless it is a direct call or jump that can reach another function. */
bool call_site_instruction(const struct image *image, Dwarf_Die *call, struct instruction *out);

typedef ARRAY(struct instruction) instruction_list;

/* Lists the direct calls and jumps to a body from outside it. False if there may be any other way
 * in: it is exported, or its address is taken. */
bool calls_to_body(struct image *image, const struct body *body, instruction_list *out);
/* The linker name of the function that the source calls there, or NULL. */
const char *call_site_names(struct debug_info *info, const struct instruction *call);

/* ---- scopes.c ---- */

/* The namespace, type or function that a DIE stands in. False at the top of a unit. */
bool die_scope(struct debug_info *info, Dwarf_Die *die, Dwarf_Die *scope);
/* Follows origins and specifications to the DIE that stands in the function's own scope. */
Dwarf_Die die_declaration(Dwarf_Die die);
/* NULL if it has no name. */
const struct names *function_names(struct debug_info *info, struct function *function);

/* ---- line_table.c, line_program.c ---- */

struct line_table {
    ARRAY(const char *) files; /* an entry is NULL if it is unknown */
    line_rows rows;            /* by address; see line_table_rows */
    bool has_rows;

    struct cursor program;
    struct bytes operand_counts;
    uint8_t instruction_size, line_range, first_special;
    int line_base;
    bool starts_as_statement;
};

/* That of the unit which holds the DIE or attribute that has this `cu`; or NULL. */
struct line_table *line_table_of(struct debug_info *info, Dwarf_CU *cu);
const line_rows *line_table_rows(struct debug_info *info, const struct unit *unit);
/* Takes `.` and `..` out, so that one file has one name however it was included. */
void file_path_tidy(char *path);

/* ---- lines.c ---- */

struct source_position function_declared(struct debug_info *info, struct function *function);
struct source_position site_called_from(struct debug_info *info, struct instance *site);

/* ---- languages.c ---- */

/* Of a function that has a name of its own. NULL unless its unit is in Fortran, Ada or D. */
struct names *names_in_language(struct debug_info *info, struct function *function);

/* ---- split_units.c ---- */

/* The DIE of the unit's other part. False if that is missing or from another build. */
bool split_unit_open(struct debug_info *info, Dwarf_Die *skeleton, Dwarf_Die *out);
/* Appends the DIE's range list as it is written. False unless it has one and is of a split unit. */
bool split_unit_ranges(const struct image *image, Dwarf_Die *die, address_ranges *out);
void split_units_close(struct image *image);
