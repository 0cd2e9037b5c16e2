/* Why a region is in none of the images, and what may have been meant. */
#include "parsed.h"

#include <stdlib.h>
#include <string.h>

static void explain_missing_object(const struct region *region, struct image *const *images,
                                   size_t count, struct error *err)
{
    struct nearest nearest = {.wanted = region->object};

    if (region->form == FORM_ALL)
        error_set(err, "%s: the program has no object named %s", region->text, region->object);
    else
        error_set(err, "region %s: the program has no object whose name begins with %s",
                  region->text, region->object);
    for (size_t i = 0; i < count; i++) {
        char *stem = text_copy(text_file_name(image_facts(images[i])->path));
        stem[strcspn(stem, ".")] = '\0';
        nearest_offer(&nearest, stem);
        free(stem);
    }
    nearest_suggest(&nearest, err);
    if (region->form == FORM_ALL)
        error_append(err, " (a library that is linked statically is measured by --all alone)");
}

static void explain_missing_name(const struct region *region, struct image *const *images,
                                 size_t count, struct error *err)
{
    struct nearest nearest = {.wanted = region->name};
    const char *object = text_file_name(image_facts(images[0])->path);

    error_set(err, "no function %s %s in %s%s", region->form == FORM_GLOB ? "matches" : "named",
              region->name, object, count > 1 && !region->object ? " or its libraries" : "");
    if (region->excluded.count)
        error_append(err, ", other than what --exclude leaves out");
    if (!image_has_dwarf(images[0]))
        error_append(err, " (%s has no debug data, so inlined functions are hidden: build with -g)",
                     object);
    for (size_t i = 0; i < count; i++)
        image_offer_names(images[i], &nearest);
    nearest_suggest(&nearest, err);
}

static bool has_file(struct image *const *images, size_t count, const char *file)
{
    line_rows rows = {0};

    for (size_t i = 0; i < count && file && !rows.count; i++)
        image_rows_of_file(images[i], file, &rows);

    bool found = !file || rows.count;
    array_free(&rows);
    return found;
}

static void explain_missing_range(const struct region *region, struct image *const *images,
                                  size_t count, struct error *err)
{
    const char *object = text_file_name(image_facts(images[0])->path);
    bool has_start = has_file(images, count, region->start.file);
    struct nearest nearest = {.wanted = has_start ? region->end.file : region->start.file};

    if (has_start && has_file(images, count, region->end.file)) {
        error_set(err, "region %s: both ends must be in the code of one executable or library",
                  region->text);
        return;
    }
    error_set(err, "region %s: no code comes from a file named %s", region->text, nearest.wanted);
    if (!image_has_dwarf(images[0]))
        error_append(err, " (%s has no debug data: build it with -g)", object);
    for (size_t i = 0; i < count; i++)
        image_offer_files(images[i], &nearest);
    nearest_suggest(&nearest, err);
}

static void explain_missing_all(const struct region *region, const struct image *image,
                                struct error *err)
{
    error_set(err, "%s finds no function in %s: %s", region->text,
              text_file_name(image_facts(image)->path),
              region->excluded.count ? "--exclude leaves none"
                                     : "it has neither symbols nor unwind tables");
}

static bool is_vdso(const struct image *image)
{
    const char *soname = image_facts(image)->soname;

    return soname && text_starts_with(soname, "linux-vdso.");
}

void region_explain_missing(const struct region *region, struct image *const *images, size_t count,
                            struct error *err)
{
    ARRAY(struct image *) searched = {0};

    for (size_t i = 0; i < count; i++)
        if (region_may_be_in(region, images[i], i == 0) &&
            (region_asks_for_vdso(region) || !is_vdso(images[i])))
            array_push(&searched, images[i]);

    if (!searched.count && region->object)
        explain_missing_object(region, images, count, err);
    else if (!searched.count)
        error_set(err, "region %s was not found", region->text);
    else if (region->form == FORM_RANGE)
        explain_missing_range(region, searched.items, searched.count, err);
    else if (region->form == FORM_ALL)
        explain_missing_all(region, searched.items[0], err);
    else
        explain_missing_name(region, searched.items, searched.count, err);
    array_free(&searched);
}
