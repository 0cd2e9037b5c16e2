/* The table of functions that Go's runtime keeps for its tracebacks (pclntab), as it is from
 * Go 1.18 on. Stripping leaves it in place, so it stands in for the symbols and the DWARF. */
#pragma once

#include "binary/image/elf/symbols.h"

/* Bounds the work that a hostile table can cause for each function. */
enum { GO_LONGEST_NAME = 1024 };

struct go_function {
    struct address_range range;
    uint32_t name; /* an offset in `names` */
    uint32_t unit; /* where the files of its package start in `unit_files` */
    uint32_t line; /* of its declaration; 0 before Go 1.20 */
    /* Offsets in `values`, or 0. */
    uint32_t frame_sizes, files, lines, inline_indexes;
    uint32_t inline_tree; /* an offset from `function_data`, or GO_NO_DATA */
    bool is_generated;    /* the compiler wrote it, as it does a wrapper */
    bool is_outermost;    /* a traceback ends at it */
};
#define GO_NO_DATA UINT32_MAX

struct go_table {
    ARRAY(struct go_function) functions; /* by address; none overlap */
    struct bytes names, file_names;      /* each ends in a NUL */
    struct bytes unit_files, values;
    uint64_t function_data; /* 0 if it was not found, and so the inline trees cannot be read */
    bool has_start_lines;   /* Go 1.20 added them */
};

/* From `start` to that of the next, something has this value. */
struct go_run {
    uint64_t start, end;
    int32_t value;
};
typedef ARRAY(struct go_run) go_runs;

struct go_inlined_call {
    uint32_t name, line;
    uint64_t mark; /* an instruction of the caller, which has the call's position */
};

/* NULL if the image has none that can be read. */
const struct go_table *go_table_of(struct image *image);
/* Replaces `out` with one of the function's tables. */
void go_runs_read(const struct go_table *table, const struct go_function *function, uint32_t offset,
                  go_runs *out);
/* -1 outside the runs. */
int32_t go_value_at(const go_runs *runs, uint64_t address);
/* For a value of `files`, an offset in `file_names`. */
uint32_t go_file_name(const struct go_table *table, const struct go_function *function,
                      int32_t file);
bool go_inlined_call(const struct image *image, const struct go_table *table,
                     const struct go_function *function, uint32_t index,
                     struct go_inlined_call *out);

/* ---- to_symbols.c ---- */

/* Empty if there is no table. */
struct symbol_table go_symbols(struct image *image);

/* ---- to_dwarf.c ---- */

/* A debug file with the functions, their inlined calls, lines and frames; or NULL. Before Go 1.20,
 * DWARF leaves out the calls that were inlined in wrappers, such as the one through which an
 * interface calls a method. With `is_of_wrappers` the file describes those alone. */
struct elf_file *go_debug_file(struct image *image, bool is_of_wrappers);
