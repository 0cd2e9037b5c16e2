/* `fnstat regions`: a row for each function of one file, under a name that -r accepts. */
#include "commands.h"

#include "base/table.h"
#include "binary/image.h"
#include "destination.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* A longer cell pushes the rest of its own row aside, and leaves the other rows narrow. */
enum { WIDEST_COLUMN = 60 };

static const char help[] =
    "Usage: fnstat regions BINARY [PATTERN]\n"
    "List the functions that can be measured in a program or library: name, object,\n"
    "file:line, and the number of places where each is inlined.\n"
    "\n"
    "BINARY is looked for on PATH if it has no slash and is not in this folder.\n"
    "PATTERN is a name as -r takes it, a part of a name, or a glob such as 'json_*'.\n"
    "\n"
    "  -V, --verbose  say where debug data was found, and list each copy of the code\n"
    "  -h, --help     show this help\n";

struct row {
    const struct body *const *bodies;
    size_t body_count, inline_sites;
};
typedef ARRAY(struct row) row_array;

static char *find_binary(const char *name)
{
    const char *folders = getenv("PATH");
    struct stat status;

    if (strchr(name, '/') || (stat(name, &status) == 0 && !S_ISDIR(status.st_mode)))
        return text_copy(name);
    for (const char *at = folders ? folders : "/bin:/usr/bin"; *at; at += *at == ':') {
        size_t length = strcspn(at, ":");
        char *path = text_format("%.*s/%s", (int)length, at, name);
        if (length && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
            access(path, X_OK) == 0)
            return path;
        free(path);
        at += length;
    }
    return text_copy(name);
}

static bool explain_no_match(struct image *image, const char *pattern, struct error *err)
{
    const char *path = image_facts(image)->path;

    if (pattern) {
        struct nearest nearest = {.wanted = pattern};
        error_set(err, "no function in %s matches '%s'", path, pattern);
        image_offer_names(image, &nearest);
        if (nearest_suggest(&nearest, err))
            return false;
    } else {
        error_set(err, "%s names no functions", path);
    }
    if (!image_has_dwarf(image))
        error_append(err,
                     "; it has no debug data, so build it with -g or install its debug package");
    return false;
}

/* `operator*` and `main.(*T).M` look like globs, so a pattern is one only if it is no name. */
static body_list find_bodies(struct image *image, const char *pattern)
{
    const char *text = pattern && *pattern ? pattern : "*";
    body_list bodies = {0}, partly = {0};
    struct map names = {0};

    if (strcmp(text, "*") != 0) {
        bodies = image_find(image, &(struct image_query){text, .match = MATCH_NAME});
        partly = image_find(image, &(struct image_query){text, .match = MATCH_SUBSTRING});
    }
    /* A name's own matches may be spelt otherwise, or be under an alias. */
    array_each (body, &bodies)
        map_put(&names, text_hash((*body)->name), image);
    array_each (body, &partly)
        if (!map_get(&names, text_hash((*body)->name)))
            array_push(&bodies, *body);
    map_free(&names);
    array_free(&partly);
    if (bodies.count || !strpbrk(text, "*?["))
        return bodies;
    array_free(&bodies);
    return image_find(image, &(struct image_query){text, .match = MATCH_GLOB});
}

static const char *file_of(struct source_position position)
{
    return position.file ? text_file_name(position.file) : "";
}

/* Overloads and same-named statics stand at different places, and get a row each. */
static int compare_rows(const struct body *a, const struct body *b)
{
    int order = strcmp(a->name, b->name);

    if (!order)
        order = strcmp(file_of(a->declared), file_of(b->declared));
    return order ? order : COMPARE(a->declared.line, b->declared.line);
}

/* Copies whose place is unknown sort first, and join the row that follows. */
static bool share_a_row(const struct body *earlier, const struct body *later)
{
    return earlier->declared.file ? compare_rows(earlier, later) == 0
                                  : strcmp(earlier->name, later->name) == 0;
}

static int compare_bodies(const void *left, const void *right)
{
    const struct body *a = *(const struct body *const *)left,
                      *b = *(const struct body *const *)right;
    int order = compare_rows(a, b);

    return order ? order : COMPARE(body_start(a), body_start(b));
}

static char *position_text(struct source_position position)
{
    return position.file ? text_format("%s:%u", file_of(position), position.line) : text_copy("-");
}

static row_array make_rows(const body_list *bodies)
{
    row_array rows = {0};

    for (size_t first = 0, next = 0; first < bodies->count; first = next) {
        const struct body *body = bodies->items[first];
        size_t sites = 0;
        for (; next < bodies->count && share_a_row(body, bodies->items[next]); next++) {
            body = bodies->items[next];
            sites += body->kind == BODY_INLINE;
        }
        array_push(&rows, {&bodies->items[first], next - first, sites});
    }
    return rows;
}

static void print_body(const struct body *body)
{
    static const char *const kinds[] = {
        [BODY_FUNCTION] = "function", [BODY_CLONE] = "clone",   [BODY_PART] = "part",
        [BODY_IFUNC] = "ifunc",       [BODY_INLINE] = "inline",
    };
    char *position = position_text(body->called_from);
    char *text = body->outer
                     ? text_format("%s in %s at %s", body->signature, body->outer->name, position)
                     : text_copy(body->signature);
    char *shown = text_printable(text);

    printf("    %#10jx  %-8s  %s\n", (uintmax_t)body_start(body), kinds[body->kind], shown);
    free(shown);
    free(text);
    free(position);
}

static void print_rows(const char *object, const row_array *rows)
{
    struct table table = {stdout, TABLE_PLAIN, .widest_column = WIDEST_COLUMN};

    table_add_column(&table, "name", ALIGN_LEFT);
    table_add_column(&table, "object", ALIGN_LEFT);
    table_add_column(&table, "file:line", ALIGN_LEFT);
    table_add_column(&table, "inline sites", ALIGN_RIGHT);
    for (size_t index; table_next_row(&table, rows->count, &index);) {
        const struct row *row = &rows->items[index];
        const struct body *body = row->bodies[row->body_count - 1];

        table_add(&table, body->name);
        table_add(&table, object);
        table_add_and_free(&table, position_text(body->declared));
        table_add_and_free(&table, text_format("%zu", row->inline_sites));
        for (size_t i = 0; table.pass == PASS_WRITE && say_is_verbose() && i < row->body_count; i++)
            print_body(row->bodies[i]);
    }
}

static bool list_regions(const char *binary, const char *pattern, struct error *err)
{
    char *path = find_binary(binary);
    struct image *image = image_open(path, err);
    body_list bodies = image ? find_bodies(image, pattern) : (body_list){0};
    bool found = image && (bodies.count || explain_no_match(image, pattern, err));

    if (found) {
        array_sort(&bodies, compare_bodies);
        row_array rows = make_rows(&bodies);
        print_rows(text_file_name(path), &rows);
        array_free(&rows);
    }
    array_free(&bodies);
    image_close(image);
    free(path);
    return found;
}

static bool run(int argc, char **argv, struct error *err)
{
    static const struct option options[] = {
        {"help", no_argument, NULL, 'h'}, {"verbose", no_argument, NULL, 'V'}, {0}};

    optind = 0;
    opterr = 0;
    for (int option; (option = getopt_long(argc, argv, "hV", options, NULL)) != -1;) {
        if (option == 'h') {
            printf("%s", help);
            return true;
        }
        if (option != 'V' && optopt)
            return error_set(err, "regions has no option '-%c'; see fnstat regions --help", optopt);
        if (option != 'V')
            return error_set(err, "regions has no option '%s'; see fnstat regions --help",
                             argv[optind - 1]);
        say_set_verbose(true);
    }
    if (optind == argc)
        return error_set(err,
                         "regions needs a program or library: fnstat regions BINARY [PATTERN]");
    if (argc - optind > 2)
        return error_set(err,
                         "regions takes one PATTERN, but '%s' follows it; put a glob in quotes",
                         argv[optind + 2]);
    return list_regions(argv[optind], optind + 1 < argc ? argv[optind + 1] : NULL, err);
}

int regions_command(int argc, char **argv)
{
    struct error err;

    return run(argc, argv, &err) ? finish_printing(EXIT_SUCCESS) : say_failure(&err);
}
