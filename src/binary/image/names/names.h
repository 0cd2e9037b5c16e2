/* Names: from a linker's symbol to what people write, and whether a query means that function. */
#pragma once

#include "binary/image.h"

/* ---- path.c ---- A name, split into its scopes. */

#define ANONYMOUS_NAMESPACE "(anonymous namespace)"

struct slice {
    const char *text;
    size_t length;
};

#define SLICE_ARGUMENTS(slice)                                                                     \
    (int)(slice).length, (slice).length ? (slice).text : "" /* for %.*s */

/* In `twice<int>(int) const`: twice, <int>, (int), const. Any but the base may be empty. */
struct component {
    struct slice base, arguments, parameters, qualifiers;
    struct slice trait; /* on the last component of Type, in `<Type as Trait>` */
};
typedef ARRAY(struct component) name_path;

/* The slices point into `text`. The caller frees the array. */
name_path path_parse(struct slice text);
/* The same for D and Ada. In `shop.twice!(int)(int)`, the arguments are `int`. */
name_path path_parse_dotted(struct slice text);
/* A scope that source code never spells, and that is left out of names. */
bool component_is_implied(const struct component *component);
/* The path with its bases alone. */
char *path_name(const name_path *path);

struct slice slice_of(const char *text);
bool slice_is(struct slice slice, const char *text);
bool slices_equal(struct slice a, struct slice b);
bool is_word_letter(char letter);
/* Changes ASCII letters only, whatever the locale. The caller frees the copy. */
char *name_in_case(const char *name, bool is_upper);

/* ---- spelling.c ---- */

/* Whether two lists of types differ only in spaces, the place of `const`, or `long int`. */
bool spelt_alike(struct slice a, struct slice b);
/* `unsigned long` for `long unsigned int`, and so on; any other name as it is. */
const char *spelling_of_base_type(const char *name);

/* ---- names.c ---- */

enum name_style {
    STYLE_PLAIN,
    STYLE_SCOPED,  /* C++ and Rust */
    STYLE_SPECIAL, /* a thunk or the like: named after a function that it is not */
    STYLE_GO,
    STYLE_FORTRAN,
    STYLE_ADA,
    STYLE_D,
};

/* One allocation. */
struct names {
    const char *name, *signature;
    enum name_style style;
    enum body_kind kind;
    size_t stem_length; /* of the symbol, without the suffixes of clones */
    /* The symbol that was given, if no demangler could read all of it. See matcher_suspects. */
    const char *unread_symbol;
    /* What its symbol is or would be, if a DIE says so by its name alone, as in Ada and Go. */
    const char *implied_symbol;
    /* It may as well be C's, as mpi_send_ is, which passes its calls on to MPI_Send. */
    bool is_guessed;
};

struct names *names_new(const char *name, const char *signature, enum name_style style);
/* By the symbol alone. names_of_code knows more. */
struct names *names_of_symbol(const char *symbol, bool is_go);
/* These three take over the text. A signature may be NULL, and then so are the names. */
struct names *names_of_name(char *name, enum name_style style);
struct names *names_of_signature(char *signature);
struct names *names_of_d_signature(char *signature);
/* What stands between its scopes. */
const char *names_separator(const struct names *names);
bool names_ignore_case(const struct names *names);
/* As C++, Rust or D. */
bool name_is_mangled(const char *symbol);
bool name_is_of_d(const char *symbol);

/* ---- fortran.c, ada.c ---- They take a symbol without its suffixes. */

/* NULL unless it has the form that a Fortran compiler gives to a procedure inside another unit. */
struct names *names_of_fortran(const char *stem);
/* The main program has this symbol, whatever its name. */
bool name_is_fortran_program(struct slice stem);
/* NULL if GNAT would not have made it. */
struct names *names_of_ada(const char *stem);

/* ---- dwarf/languages.c ---- */

/* For the symbol of the code at `address`, by all that the image says of it. */
struct names *names_of_code(struct image *image, const char *symbol, uint64_t address);

/* ---- match.c ---- */

/* Only the bodies that fit a query best are its answer. */
enum fit {
    FIT_NONE,
    FIT_LOOSE_SUFFIX, /* loose: it leaves out a `const`, a trait, or Go's (*T) */
    FIT_SUFFIX,
    FIT_LOOSE,
    FIT_WHOLE,
};

struct matcher {
    struct image_query query;
    name_path path, dotted_path;
    struct names *demangled; /* if the query is a mangled name */
    /* A word that the linker name of every match contains, so that few need demangling; or NULL. */
    char *key;
    char *lower_key;     /* as Fortran and Ada have it; NULL if that is the same */
    bool key_is_in_last; /* it is in the function's own name, not in a scope's */
    /* The two-letter codes, one of which a mangled match has; or NULL. */
    const char *operator_codes;
};

struct matcher matcher_new(const struct image_query *query);
void matcher_free(struct matcher *matcher);
bool matcher_admits(const struct matcher *matcher, const char *linker_name);
/* Whether a symbol that could not be demangled has the query's identifiers, and may be a match. */
bool matcher_suspects(const struct matcher *matcher, const struct names *names);
/* `symbol` may be NULL. */
enum fit matcher_fit(const struct matcher *matcher, const struct names *names, const char *symbol,
                     bool is_inline);

/* ---- suffixes.c ---- */

struct stem {
    size_t length;       /* of the symbol without the suffixes of clones and parts */
    enum body_kind kind; /* what they make of the body */
    bool is_resumption;
};

struct stem stem_of_symbol(const char *symbol, bool is_go);
/* For the symbol of a cold piece, the length of its owner's; else 0. */
size_t name_cold_owner_length(const char *symbol, bool is_go);
/* gcc names a coroutine's body after the type of its frame. Returns the symbol that clang would
 * have given it, which the caller frees; NULL for any other symbol. */
char *symbol_of_actor(const char *symbol);

/* The length of a symbol up to its first suffix, known or not. */
size_t symbol_base_length(const char *symbol);

/* What follows the base, where that is not a clone's or a part's suffix. */
enum suffix_meaning {
    SUFFIX_UNKNOWN,
    SUFFIX_HELPER,   /* a function of its own, which holds none of the calls */
    SUFFIX_PARALLEL, /* a parallel region, which other threads run too */
};

enum suffix_meaning suffix_meaning(const char *suffix);
