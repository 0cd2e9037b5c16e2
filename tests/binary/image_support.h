/* What the image tests share: building a program, opening it, and asking binutils about it. */
#pragma once

#include "binary/image.h"
#include "support/support.h"

#define PROGRAMS "\"$TESTS\"/programs/image/"
#define BUILD_LIBRARY                                                                              \
    "gcc -g -O2 -fipa-cp-clone -fno-semantic-interposition -fPIC -shared "                         \
    "-Wl,-soname,libkinds.so.1 "                                                                   \
    "-Wl,--version-script=" PROGRAMS "library.map " PROGRAMS "library.c"

static inline struct image *open_scratch(const char *name)
{
    struct error err;
    struct image *image = image_open(scratch_path(name), &err);

    if (!image)
        fail_msg("%s", err.text);
    return image;
}

static inline body_list find_as(struct image *image, const char *text, enum name_match match)
{
    body_list bodies = image_find(image, &(struct image_query){text, match, false});

    keep((void *)bodies.items);
    return bodies;
}

static inline body_list find(struct image *image, const char *name)
{
    return find_as(image, name, MATCH_NAME);
}

/* `text` finds `count` bodies, all called `name`. Returns the first. */
static inline const struct body *expect(struct image *image, const char *text, size_t count,
                                        const char *name)
{
    body_list bodies = find(image, text);

    if (bodies.count != count)
        fail_msg("%s has %zu bodies for %s, not %zu", image_facts(image)->path, bodies.count, text,
                 count);
    array_each (body, &bodies)
        assert_string_equal((*body)->name, name);
    return bodies.count ? bodies.items[0] : NULL;
}

static inline uint64_t hex_in(const char *text)
{
    char *end;
    uint64_t value = strtoull(text, &end, 16);

    assert_ptr_not_equal(end, text);
    return value;
}

static inline uint64_t nm_address(const char *file, const char *symbol)
{
    return hex_in(shell_ok("nm %s | awk '$NF == \"%s\" { print $1 }'", file, symbol).out);
}

static inline uint64_t nm_size(const char *file, const char *symbol)
{
    return hex_in(shell_ok("nm -S %s | awk '$4 == \"%s\" { print $2 }'", file, symbol).out);
}
