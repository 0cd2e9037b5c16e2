/* --exclude: the functions that are taken out of a glob, or of --all. */
#include "parsed.h"

bool region_exclude(struct region *region, const char *pattern, struct error *err)
{
    struct region *excluded = region_parse(pattern, &(struct region_options){0}, err);

    if (!excluded || excluded->form == FORM_RANGE) {
        region_free(excluded);
        return error_set(err, "--exclude takes a function's name or a glob, not '%.200s'", pattern);
    }
    array_push(&region->excluded, excluded);
    return true;
}

static bool excludes(const struct region *pattern, const struct body *body)
{
    return body_fits(body, &(struct image_query){pattern->name, .match = MATCH_NAME}) ||
           (pattern->form == FORM_GLOB &&
            body_fits(body, &(struct image_query){pattern->name, .match = MATCH_GLOB}));
}

bool is_excluded(const struct region *region, const struct image *image, const struct body *body)
{
    array_each (pattern, &region->excluded)
        if (region_may_be_in(*pattern, image, true) && excludes(*pattern, body))
            return true;
    return false;
}
