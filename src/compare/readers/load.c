/* Reads a file, and tells by its content which kind it is. */
#include "csv.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_FILE_BYTES = 256 << 20 };

static bool refuse_size(const char *name, struct error *err)
{
    return error_set(err, "%s is larger than the limit of %d MiB", name, MOST_FILE_BYTES >> 20);
}

/* Page faults are otherwise much of what reading a large file costs. It is only advice. */
static void ask_for_huge_pages(char *memory, size_t size)
{
    size_t to_page = -(uintptr_t)memory % MEMORY_PAGE;

    if (size > to_page)
        (void)madvise(memory + to_page, size - to_page, MADV_HUGEPAGE);
}

static bool read_all(int fd, struct input_file *file, struct error *err)
{
    struct stat facts;

    if (fstat(fd, &facts) != 0)
        return error_from_errno(err, "cannot read %s", file->name);
    if (facts.st_size > MOST_FILE_BYTES)
        return refuse_size(file->name, err);
    for (size_t room = 0;;) {
        if (file->size == room) {
            room = MIN(MAX(2 * room, (size_t)facts.st_size + BUFSIZ), (size_t)MOST_FILE_BYTES + 1);
            file->text = must_resize(file->text, room + 1, 1);
            ask_for_huge_pages(file->text, room);
        }

        ssize_t got = read(fd, file->text + file->size, room - file->size);
        if (got == 0)
            return true;
        if (got < 0 && errno != EINTR)
            return error_from_errno(err, "cannot read %s", file->name);
        file->size += (size_t)MAX(got, 0);
        if (file->size > MOST_FILE_BYTES)
            return refuse_size(file->name, err);
    }
}

static bool refuse_content(const struct input_file *file, struct error *err)
{
    char first = file->text[strspn(file->text, " \t\r\n")];

    if (!first)
        return error_set(err, "%s is empty", file->name);
    if (strstr(file->text, "\"fnstat_diff\""))
        return error_set(err, "%s is the output of fnstat diff, not a result", file->name);
    if (first == '{' || first == '[')
        return error_set(err, "%s is not a result of fnstat --json: it has no \"fnstat\" key",
                         file->name);
    if (strstr(file->text, "Count ("))
        return error_set(err, "%s has a table for each call; save a summary, with -s --csv",
                         file->name);
    return error_set(err,
                     "%s is not a JSON result, a cycle's TSV or a summary CSV: no line is a header "
                     "with a `run` or a `region` column",
                     file->name);
}

static bool read_table(struct input_file *file, struct measurements *set, struct error *err)
{
    struct csv csv = {.file = file};
    bool ok;

    if (!csv_find_header(&csv))
        ok = refuse_content(file, err);
    else if (!csv_read_rows(&csv, err))
        ok = false;
    else
        ok = csv.has_runs ? read_cycle_tsv(&csv, set, err) : read_summary_csv(&csv, set, err);
    csv_free(&csv);
    return ok;
}

static bool parse(struct input_file *file, struct measurements *set, struct error *err)
{
    set->name = text_copy(file->name);
    if (!input_file_check_text(file, err))
        return false;

    const char *start = find_json_result(file->text);
    if (!(start ? read_json_result(file, start, set, err) : read_table(file, set, err)))
        return false;
    return set->regions.count || error_set(err, "%s has no measurements", file->name);
}

bool measurements_load(const char *path, struct measurements *set, struct error *err)
{
    bool is_input = strcmp(path, "-") == 0;
    struct input_file file = {.name = is_input ? "standard input" : path};
    int fd = is_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    if (fd < 0)
        return error_from_errno(err, "cannot open %s", path);

    bool ok = read_all(fd, &file, err) && parse(&file, set, err);
    if (!is_input)
        close(fd);
    free(file.text);
    return ok;
}

struct load {
    const char *path;
    struct measurements *set;
    struct error err;
    bool ok;
};

static void *run_load(void *context)
{
    struct load *load = context;

    load->ok = measurements_load(load->path, load->set, &load->err);
    return NULL;
}

/* Only a regular file is read aside: a pipe might never end after the first had failed. */
bool measurements_load_both(const char *const paths[2], struct measurements sets[2],
                            struct error *err)
{
    struct load second = {.path = paths[1], .set = &sets[1]};
    struct stat facts;
    pthread_t thread;
    bool is_aside = strcmp(paths[1], "-") != 0 && stat(paths[1], &facts) == 0 &&
                    S_ISREG(facts.st_mode) && pthread_create(&thread, NULL, run_load, &second) == 0;
    bool ok = measurements_load(paths[0], &sets[0], err);

    if (is_aside)
        pthread_join(thread, NULL);
    else if (ok)
        run_load(&second);
    if (ok && !second.ok)
        *err = second.err;
    return ok && second.ok;
}
