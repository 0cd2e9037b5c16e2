/* An image: one ELF file, with the debug data that belongs to it.
 *
 * Addresses are the file's own, as objdump shows them. The file is untrusted: a damaged part gives
 * an error or is absent, and never a crash. Debug data is read when a question first needs it.
 * Strings and bytes that come back belong to the image, unless a comment says otherwise. */
#pragma once

#include "arch/instruction.h"
#include "arch/unwind.h"

struct image;

struct address_range {
    uint64_t start, end;
};
typedef ARRAY(struct address_range) address_ranges;

static inline bool range_holds(struct address_range range, uint64_t address)
{
    return range.start <= address && address < range.end;
}

/* Sorts them, and joins those that touch. */
void ranges_tidy(address_ranges *ranges);
/* In an array sorted by the address that each item starts with, how many are at or below this. */
size_t count_up_to(const void *items, size_t count, size_t item_size, uint64_t address);
#define array_count_up_to(array, address)                                                          \
    count_up_to((array)->items, (array)->count, sizeof *(array)->items, address)
/* For qsort, on items that start with an address. */
int compare_addresses(const void *a, const void *b);
/* Of items that start with ranges, sorted and apart, the one that holds the address; or NULL. */
void *item_around(const void *items, size_t count, size_t item_size, uint64_t address);
#define array_around(array, address)                                                               \
    ((__typeof__((array)->items))item_around((array)->items, (array)->count,                       \
                                             sizeof *(array)->items, address))
#define ranges_hold(ranges, address) (array_around(ranges, address) != NULL)

/* ---- The file ---- */

/* Takes over `fd`, also on failure. `path` is the name that the target knows the file by; separate
 * debug files are looked for under `root` (such as /proc/PID/root) if not NULL, then under /. */
struct image *image_open_fd(int fd, const char *path, const char *root, struct error *err);
struct image *image_open(const char *path, struct error *err);
/* An image that is no file, such as the vDSO. Copies the bytes. */
struct image *image_open_memory(const void *bytes, size_t size, const char *name,
                                struct error *err);
void image_close(struct image *image);
/* `build_id` is in hex. The descriptor stays the caller's. */
bool image_file_has_build_id(int fd, const char *build_id);
/* Of what its file holds now, which may have been rewritten since it was opened. */
uint32_t image_checksum(const struct image *image);

struct image_facts {
    const char *path;
    const char *soname;      /* or NULL */
    const char *interpreter; /* NULL for a static program and for most libraries */
    const char *build_id;    /* in hex, or NULL */
    uint64_t entry;
    struct address_range extent; /* of all loaded segments */
    struct address_range relro;  /* empty if there is none */
    address_ranges code;         /* the executable segments */
    bool is_go, is_loader;
    bool has_text_relocations;
    bool has_restartable_sequences; /* which the kernel knows by their addresses */
};

const struct image_facts *image_facts(const struct image *image);
/* False also for what a linker leaves of discarded code, which it places at 0 or -1. */
bool image_holds_code(const struct image *image, struct address_range range);
/* Whether that is code of the Go toolchain's, and not C that was linked with it. */
bool image_holds_go(struct image *image, uint64_t address);
/* The loaded bytes from `address` to the end of its segment's file part, or NULL. */
const uint8_t *image_bytes(const struct image *image, uint64_t address, size_t *size);
/* The same as a cursor. That of a range has failed unless all of it is there. */
struct cursor image_cursor(const struct image *image, uint64_t address);
struct cursor image_code(const struct image *image, struct address_range range);
/* Decodes an instruction and moves past it. False at the end, and where none starts. */
bool code_next(struct cursor *code, struct instruction *out);
/* Whether it returns, or jumps to what may be outside `code`. */
bool instruction_leaves(const struct instruction *insn, struct address_range code);
/* The pointer stored at `address`, with relative relocations applied for a load address of 0.
 * False if the loader fills it from a symbol. */
bool image_pointer(struct image *image, uint64_t address, uint64_t *value);
/* The address that the code at this page-aligned file offset is linked at. */
bool image_address_of_code_offset(const struct image *image, uint64_t offset, uint64_t *address);

/* Whether any of these bytes belongs to a restartable sequence, and so works only where it is. */
bool image_is_restartable(struct image *image, struct address_range code);

/* For what the planner has worked out about addresses. It lasts as long as the image. */
struct map *image_memos(struct image *image);

/* ---- Symbols ---- The file's own tables only, so these never read debug data. */

/* A function or variable that the file defines under exactly this linker name. */
bool image_symbol(struct image *image, const char *name, struct address_range *out);
bool image_imports(struct image *image, const char *name);
/* The linker name of what a PLT stub or GOT slot leads to, or of the function there; or NULL. */
const char *image_callee_name(struct image *image, uint64_t address);

/* ---- Unwind tables ---- */

/* The run of code around `address`, by .eh_frame or else the file's own symbols. Reads no debug
 * data. */
bool image_extent_at(struct image *image, uint64_t address, struct address_range *out);
/* The same, or failing those by a look at the code around an instruction that starts there. */
bool image_guess_extent_at(struct image *image, uint64_t address, struct address_range *out);
/* The frame address (CFA) just before the instruction at `address` runs. */
bool image_frame_at(struct image *image, uint64_t address, struct value_location *out);

/* How to get from the registers at one instruction to the caller's. */
struct unwinding;

/* NULL if no unwind entry covers the address. The caller frees it, before the image is closed. */
struct unwinding *image_unwinding_at(struct image *image, uint64_t address);
/* Then the "caller" was interrupted by a signal, and its PC is no return address. */
bool unwinding_is_of_signal(const struct unwinding *unwinding);

enum unwound { UNWOUND_TO_CALLER, UNWOUND_TO_END, UNWOUND_NOWHERE };

/* Changes the registers only if it finds the caller. */
enum unwound unwinding_apply(const struct unwinding *unwinding, const struct stack_copy *stack,
                             struct frame_registers *registers);

/* An exception that passes through a call in `calls` lands at `pad`. */
struct landing_pad {
    struct address_range calls;
    uint64_t pad;
};
typedef ARRAY(struct landing_pad) landing_pads;

/* Appends those of the unwind entry that covers `address`. */
void image_landing_pads_at(struct image *image, uint64_t address, landing_pads *out);

/* ---- Functions ---- */

enum body_kind {
    BODY_FUNCTION,
    BODY_CLONE, /* .constprop, .isra and the like: called in place of the function */
    BODY_PART,  /* the rest of a function whose head is elsewhere: a call only if none is open */
    BODY_IFUNC, /* the code is a resolver, which returns the implementation's address */
    BODY_INLINE,
};

struct source_position {
    const char *file; /* NULL if unknown */
    unsigned line, column;
};

/* One copy of a function's code. The image owns it, and has one for each copy and name: under an
 * alias it is another object with the same `entry`. `outer`, `parent` and image_body_at give the
 * one under the best known name. */
struct body {
    enum body_kind kind;
    const char *name;      /* with scopes; no parameters, template arguments, hash or suffix */
    const char *signature; /* the same with template arguments and parameters, if it has any */
    bool ignores_case;     /* as its language does */
    const char *symbol;    /* the linker's name, or NULL */
    uint64_t entry;        /* for an inline site, DW_AT_entry_pc, or 0 if it has none */
    /* Sorted, none empty, .cold pieces included. An inline site may have none. */
    address_ranges ranges;
    struct source_position declared;
    /* Entering it is no call: it goes on with a coroutine or an async fn that was called before. */
    bool is_resumption;
    bool is_polled; /* it is a resumption of Rust's */
    /* An inline site that is no call: it passes one on to another variant of a destructor, or is
     * passed one. */
    bool is_no_call;
    /* An inline site that checks the arguments and passes the call on, as _FORTIFY_SOURCE's do. */
    bool is_artificial;

    /* Inline sites only. */
    struct source_position called_from;
    const struct body *outer;  /* the outer function: the out-of-line body that holds it */
    const struct body *parent; /* the site that it is directly inside, or else the outer function */
    unsigned depth;            /* 1 directly inside the outer function */
};
typedef ARRAY(const struct body *) body_list;

static inline uint64_t body_start(const struct body *body)
{
    return body->entry || !body->ranges.count ? body->entry : body->ranges.items[0].start;
}

/* Whether it was made up from an unwind entry. */
static inline bool body_is_unnamed(const struct body *body)
{
    return !body->symbol && text_starts_with(body->name, "0x");
}

enum name_match {
    /* A whole name, signature or linker name; failing those, one with leading scopes dropped. */
    MATCH_NAME,
    MATCH_GLOB,
    MATCH_SUBSTRING,
};

struct image_query {
    const char *text;
    enum name_match match;
    bool out_of_line_only;
};

/* Every body that matches, once each, from the symbols and from DWARF. A body with several
 * names (aliases) comes under the one that matched. Bodies of several functions may match.
 * A body that only passes calls on to another match (a Go ABI adapter, a deleting destructor) is
 * left out. The caller frees the list. */
body_list image_find(struct image *image, const struct image_query *query);

/* A body that is other functions' too, and the instructions that call it as this one. */
struct shared_body {
    const struct body *body;
    ARRAY(uint64_t) calls;
};

/* What the answer to a query leaves open. */
struct findings {
    body_list bodies; /* as from image_find */
    text_list doubts;
    struct map first_doubts;          /* indexes, by the hash of the name */
    ARRAY(struct shared_body) shared; /* those whose callers can be told apart */
    struct map also_inlined; /* by the hash of the name, where the query leaves inline sites out */
    /* A body of each function that libraries may define as well, as the image imports it or has
     * only copies of it. */
    struct map also_in_libraries; /* by the hash of the name */
};

struct findings image_investigate(struct image *image, const struct image_query *query);
/* Why the bodies that were found for a function may not be all of it, or not only it; or NULL. */
const char *findings_doubt(const struct findings *findings, const char *name);
void findings_free(struct findings *findings);
/* Whether the file's own symbols have a match that is not static, and has one of the names in
 * `names`, which is keyed by text_hash. It reads no debug data. */
bool image_defines(struct image *image, const struct image_query *query, const struct map *names);
/* The names of the other ifuncs that may pick the implementation at `entry`, as a phrase; or NULL.
 * The caller frees it. */
char *image_ifuncs_sharing(struct image *image, uint64_t resolver, uint64_t entry);
/* Whether debug data says what is inlined in an out-of-line body, and so where it is inlined. */
bool image_describes(struct image *image, const struct body *body);

/* As image_find tries a glob or a substring on a body. A name must be whole, and as spelt. */
bool body_fits(const struct body *body, const struct image_query *query);
void image_offer_names(struct image *image, struct nearest *nearest);
/* The out-of-line body that holds `address`, or NULL. In stripped code it is made up from the
 * unwind entry, and named by its address. */
const struct body *image_body_at(struct image *image, uint64_t address);
/* The innermost inline site of `outer` that holds `address`, or else the outer function. */
const struct body *image_innermost_at(struct image *image, const struct body *outer,
                                      uint64_t address);
bool image_has_dwarf(struct image *image);

/* ---- Lines ---- */

struct line_row {
    uint64_t address;
    struct source_position position;
    bool is_statement;
};
typedef ARRAY(struct line_row) line_rows;

/* The source of the instruction at an address of `outer`. */
struct source_position image_position_at(struct image *image, const struct body *outer,
                                         uint64_t address);
/* Where `address` is in the text of `body`, which holds it: an inlined call counts as its line. */
struct source_position image_position_within(struct image *image, const struct body *body,
                                             uint64_t address);
/* Appends, by address and then in the table's order, the rows within an out-of-line body. */
void image_rows_in(struct image *image, const struct body *body, line_rows *out);
/* Appends the rows of every source file whose path ends in the components of `file`. */
void image_rows_of_file(struct image *image, const char *file, line_rows *out);
void image_offer_files(struct image *image, struct nearest *nearest);

/* ---- Source text ---- Read from where the debug data says, so it may be absent or outdated. */

/* A name that is written as a call: before a round or an angle bracket. */
struct written_call {
    struct source_position position;
    const char *caller;   /* the unscoped name of the function around it; NULL if that has none */
    unsigned caller_line; /* where that function's text begins */
    /* One of its arguments is a literal, and no #if or assertion can leave it out of the build. */
    bool may_be_folded;
};
typedef ARRAY(struct written_call) written_calls;

/* Appends those of an unscoped name, in all files of the units that use `file`. False if `file`
 * itself cannot be read. */
bool image_written_calls(struct image *image, const char *file, const char *name,
                         written_calls *out);

/* What the text of the function that is declared there has of calls of its own unscoped name. */
struct written_recursion {
    unsigned direct_calls;
    bool is_recursive; /* by those, or through other functions and macros of its file */
    bool is_outdated;  /* the file has changed since the build, so its lines say nothing */
};

struct written_recursion image_written_recursion(struct image *image,
                                                 struct source_position declared, const char *name);

/* What may keep a call of a function from coming to a place in its text. */
enum guard { GUARD_NONE, GUARD_LOOP, GUARD_TEST };

struct surroundings {
    bool is_known;
    enum guard guard;
    unsigned guarded_from; /* the last line with a condition or a way out that guards the place */
    bool may_repeat;       /* in one call: it is in a loop, or after a label */
};

/* Where the file cannot be read, there is no guard and anything may repeat. */
struct surroundings image_surroundings_at(struct image *image, struct source_position position);
