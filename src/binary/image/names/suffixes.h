/* What compilers append to a function's symbol, for the other code that they make from it. */
#ifndef FNSTAT_BINARY_IMAGE_NAMES_SUFFIXES_H
#define FNSTAT_BINARY_IMAGE_NAMES_SUFFIXES_H

#include "binary/image.h"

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

#endif
