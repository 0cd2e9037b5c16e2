/* Region text: which of the forms it is, and its parts. */
#include "parsed.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool is_hex(const char *text)
{
    return text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
}

/* Takes the whole of `text`. A number that is too large comes back as UINT64_MAX. */
static bool parse_number(const char *text, bool allow_hex, uint64_t *number)
{
    bool hex = allow_hex && is_hex(text);
    const char *digits = hex ? text + 2 : text;

    if (!*digits || digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")])
        return false;
    *number = strtoull(digits, NULL, hex ? 16 : 10);
    return true;
}

static bool parse_end(const char *text, size_t length, struct range_end *end)
{
    char *copy = text_copy_part(text, length);
    const char *colon = strrchr(copy, ':');
    bool is_end = colon != copy && parse_number(colon ? colon + 1 : copy, !colon, &end->number);

    end->file = is_end && colon ? text_copy_part(copy, (size_t)(colon - copy)) : NULL;
    free(copy);
    return is_end;
}

/* File names may hold the delimiter too, so it is the first one with a whole end on each side. */
static bool split_range(struct region *region, const char *text, const char *delimiter,
                        bool allow_mixed)
{
    for (const char *at = strstr(text, delimiter); at; at = strstr(at + 1, delimiter)) {
        const char *rest = at + strlen(delimiter);
        if (at == text || !isxdigit((unsigned char)at[-1]))
            continue;
        if (parse_end(text, (size_t)(at - text), &region->start) &&
            parse_end(rest, strlen(rest), &region->end) &&
            (allow_mixed || !region->start.file == !region->end.file))
            return true;
        free(region->start.file);
        free(region->end.file);
        region->start.file = region->end.file = NULL;
    }
    return false;
}

static bool parse_range(struct region *region, const char *text, const char *delimiter)
{
    return split_range(region, text, delimiter, false) ||
           split_range(region, text, delimiter, true);
}

/* The length of a leading OBJECT, or 0. A colon is also found in `a::b`, `a.c:18`, `f[abi:cxx11]`
 * and the names that Go makes up, such as `type:.eq.T`. */
static size_t object_length(const char *text)
{
    size_t length = strcspn(text, ":([<");

    if (text[length] != ':' || text[length + 1] == ':' || text[length + 1] == '.')
        return 0;
    return length;
}

/* `libc:4096-4200` and `a.c:18-23` look alike; only the name tells. */
static bool is_source_name(const char *file)
{
    static const char *const suffixes[] = {".c", ".h", ".cc",  ".cpp", ".cxx", ".hh", ".hpp", ".C",
                                           ".s", ".S", ".zig", ".rs",  ".go",  ".d",  ".f90"};

    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (text_ends_with(file, suffixes[i]))
            return true;
    return false;
}

static void take_object(struct region *region, size_t length)
{
    region->object = text_copy_part(region->text, length);
    region->name = region->text + length + 1;
}

static bool check_line(const struct region *region, const struct range_end *end, struct error *err)
{
    if (end->file && (end->number == 0 || end->number > INT_MAX))
        return error_set(err, "region %s: lines are numbered from 1 to %d", region->text, INT_MAX);
    if (end->number == UINT64_MAX)
        return error_set(err, "region %s: an address has at most 64 bits", region->text);
    return true;
}

static bool check_range(struct region *region, struct error *err)
{
    struct range_end *start = &region->start, *end = &region->end;

    region->form = FORM_RANGE;
    if (start->file && !end->file && is_source_name(start->file) && end->number <= INT_MAX &&
        !strstr(region->name, "0x"))
        end->file = text_copy(start->file);
    if (!check_line(region, start, err) || !check_line(region, end, err))
        return false;

    bool same_file =
        start->file && end->file ? strcmp(start->file, end->file) == 0 : start->file == end->file;
    if (same_file && start->number == end->number)
        return error_set(err, "region %s is empty: a range stops just before its second end",
                         region->text);
    return true;
}

static bool follows_operator(const char *name, const char *star)
{
    static const char keyword[] = "operator";

    while (star > name && strchr("-> ", star[-1]))
        star--;
    return (size_t)(star - name) >= strlen(keyword) &&
           text_starts_with(star - strlen(keyword), keyword);
}

static bool starts_wildcard(const char *name, const char *at)
{
    if (*at == '*')
        return !follows_operator(name, at);
    return *at == '[' && at[1] != ']' && strchr(at, ']') && !text_starts_with(at, "[abi:") &&
           !text_starts_with(at, "[...");
}

/* A star is no wildcard in `operator*`, `f(char*)`, `g<int*>` or `main.(*T).M`, and neither are the
 * brackets of `operator[]`. Text that still is a whole name, such as `F[int]`, is found as one. */
static bool has_wildcard(const char *name)
{
    int depth = 0;

    for (const char *at = name; *at; at++) {
        if (*at == '(' ||
            (*at == '<' && !follows_operator(name, at) && (at == name || at[-1] != '<')))
            depth++;
        else if ((*at == ')' || *at == '>') && depth > 0)
            depth--;
        else if (*at == '?' || (depth == 0 && starts_wildcard(name, at)))
            return true;
    }
    return false;
}

static bool parse_forms(struct region *region, const char *delimiter, struct error *err)
{
    size_t length = object_length(region->text);
    char *object = text_copy_part(region->text, length);
    bool may_have_object = length && !is_source_name(object);
    struct range_end lone = {0};

    free(object);
    if (may_have_object && parse_range(region, region->text + length + 1, delimiter)) {
        /* In `a.inc:18-a.inc:23`, what looked like an object is the first file. */
        if (region->start.file || !region->end.file) {
            take_object(region, length);
            return check_range(region, err);
        }
        free(region->end.file);
        region->end.file = NULL;
    }
    if (parse_range(region, region->text, delimiter))
        return check_range(region, err);

    if (parse_end(region->text, strlen(region->text), &lone)) {
        free(lone.file);
        return error_set(err,
                         "region %s has only one end; a range is FILE:LINE%sFILE:LINE or "
                         "ADDRESS%sADDRESS",
                         region->text, delimiter, delimiter);
    }
    if (length)
        take_object(region, length);
    if (!*region->name)
        return error_set(err, "region %s names no function after the colon", region->text);
    region->form = has_wildcard(region->name) ? FORM_GLOB : FORM_NAME;
    return true;
}

struct region *region_parse(const char *text, const struct region_options *options,
                            struct error *err)
{
    const char *delimiter = options->range_delimiter ? options->range_delimiter : "-";

    if (!*text) {
        error_set(err, "a region cannot be empty; name a function or a range");
        return NULL;
    }
    if (strlen(text) > REGION_LONGEST_TEXT) {
        error_set(err, "region %.40s... is longer than %d bytes", text, REGION_LONGEST_TEXT);
        return NULL;
    }
    if (!*delimiter) {
        error_set(err, "the delimiter between a range's ends cannot be empty");
        return NULL;
    }

    struct region *region = must_alloc(1, sizeof *region);
    region->name = region->text = text_copy(text);
    region->exclude_clones = options->exclude_clones;
    region->match_substrings = options->match_substrings;
    if (!parse_forms(region, delimiter, err)) {
        region_free(region);
        return NULL;
    }
    return region;
}

void region_free(struct region *region)
{
    if (!region)
        return;
    array_each (excluded, &region->excluded)
        region_free(*excluded);
    array_free(&region->excluded);
    free(region->text);
    free(region->object);
    free(region->start.file);
    free(region->end.file);
    free(region);
}

const char *region_text(const struct region *region)
{
    return region->text;
}

const char *region_object(const struct region *region)
{
    return region->object;
}

bool region_asks_for_vdso(const struct region *region)
{
    return region->object || (region->name && text_starts_with(region->name, "__vdso_"));
}

bool region_is_glob(const struct region *region)
{
    return region->form == FORM_GLOB || region->form == FORM_ALL;
}

bool region_may_be_in(const struct region *region, const struct image *image, bool is_executable)
{
    const struct image_facts *facts = image_facts(image);

    if (!region->object && region->form == FORM_ALL)
        return is_executable;
    if (!region->object)
        return is_executable || region->form != FORM_RANGE ||
               (region->start.file && region->end.file);
    if (strchr(region->object, '/'))
        return text_starts_with(facts->path, region->object) ||
               text_ends_with(facts->path, region->object + strspn(region->object, "."));
    if (region->form == FORM_ALL)
        return all_is_of_object(region, facts);
    return text_starts_with(text_file_name(facts->path), region->object) ||
           (facts->soname && text_starts_with(facts->soname, region->object));
}
