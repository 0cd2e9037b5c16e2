/* Names: from a linker's symbol to what people write, and whether a query means that function. */
#ifndef FNSTAT_IMAGE_NAMES_H
#define FNSTAT_IMAGE_NAMES_H

#include "image.h"
#include "suffixes.h"

/* ---- path.c ---- A C++ or Rust name, split at its top-level `::`. */

#define ANONYMOUS_NAMESPACE "(anonymous namespace)"

struct slice {
    const char *text;
    size_t length;
};

/* In `twice<int>(int) const`: twice, <int>, (int), const. Any but the base may be empty. */
struct component {
    struct slice base, arguments, parameters, qualifiers;
    struct slice trait; /* on the last component of Type, in `<Type as Trait>` */
};
typedef ARRAY(struct component) name_path;

/* The slices point into `text`. The caller frees the array. */
name_path path_parse(struct slice text);
/* A scope that source code never spells, and that is left out of names. */
bool component_is_implied(const struct component *component);
/* The path with its bases alone. */
char *path_name(const name_path *path);

struct slice slice_of(const char *text);
bool slice_is(struct slice slice, const char *text);
bool is_word_letter(char letter);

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
};

/* One allocation. */
struct names {
    const char *name, *signature;
    enum name_style style;
    enum body_kind kind;
    size_t stem_length; /* of the symbol, without the suffixes of clones */
};

struct names *names_of_symbol(const char *symbol, bool is_go);
struct names *names_of_signature(const char *signature);
bool name_is_mangled(const char *symbol);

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
    name_path path;
    struct names *demangled; /* if the query is a mangled name */
    /* A word that the linker name of every match contains, so that few need demangling; or NULL. */
    char *key;
    bool key_is_in_last; /* it is in the function's own name, not in a scope's */
    /* The two-letter codes, one of which a mangled match has; or NULL. */
    const char *operator_codes;
};

struct matcher matcher_new(const struct image_query *query);
void matcher_free(struct matcher *matcher);
bool matcher_admits(const struct matcher *matcher, const char *linker_name);
/* `symbol` may be NULL. */
enum fit matcher_fit(const struct matcher *matcher, const struct names *names, const char *symbol,
                     bool is_inline);

#endif
