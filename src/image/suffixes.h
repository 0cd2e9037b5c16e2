/* The suffixes that compilers append to the symbols of a function's clones and parts. */
#ifndef FNSTAT_IMAGE_SUFFIXES_H
#define FNSTAT_IMAGE_SUFFIXES_H

#include "image.h"

struct stem {
    size_t length;       /* of the symbol without its suffixes */
    enum body_kind kind; /* what they make of the body */
};

struct stem stem_of_symbol(const char *symbol, bool is_go);
/* For the symbol of a cold piece, the length of its owner's; else 0. */
size_t name_cold_owner_length(const char *symbol, bool is_go);

#endif
