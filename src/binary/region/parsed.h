/* A region as it was typed, taken apart. */
#pragma once

#include "binary/region.h"

enum region_form { FORM_NAME, FORM_GLOB, FORM_RANGE, FORM_ALL };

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
    ARRAY(struct region *) excluded;
};

/* Both add their rows and probes, or nothing if the region is not in the image. */
bool resolve_range(const struct region *region, struct image *image, struct region_plan *plan,
                   struct error *err);
void resolve_all(const struct region *region, struct image *image, struct region_plan *plan);

bool all_is_of_object(const struct region *region, const struct image_facts *facts);
bool is_excluded(const struct region *region, const struct image *image, const struct body *body);

void find_unnamed_functions(struct image *image, body_list *out);
/* For qsort, on a body_list: it brings each function's bodies together. */
int compare_body_names(const void *a, const void *b);
/* Those of the function that starts at `first` in a sorted list. They stay that list's. */
body_list bodies_of_function(const body_list *found, size_t first);
/* Adds a function's row, with its doubts and the way that its calls are counted. */
uint32_t plan_add_function(struct region_plan *plan, const char *name, const body_list *bodies,
                           const struct findings *findings);
/* Shows a body under -V. */
void say_site(const struct body *body, const char *object);
