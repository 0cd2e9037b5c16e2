/* A region as it was typed, taken apart. */
#ifndef FNSTAT_REGION_TEXT_H
#define FNSTAT_REGION_TEXT_H

#include "region.h"

enum region_form { FORM_NAME, FORM_GLOB, FORM_RANGE };

struct range_end {
    char *file;      /* NULL for an address */
    uint64_t number; /* a line or an address */
};

struct region {
    char *text;
    char *object;
    const char *name; /* the part of `text` after OBJECT: */
    enum region_form form;
    struct range_end start, end;
    bool exclude_clones, match_substrings;
};

/* Each adds its rows and their probes, or nothing if the region is not in the image. */
bool resolve_name(const struct region *region, struct image *image, struct region_plan *plan,
                  struct error *err);
bool resolve_range(const struct region *region, struct image *image, struct region_plan *plan,
                   struct error *err);
void explain_missing_range(const struct region *region, struct image *const *images, size_t count,
                           struct error *err);

#endif
