/* A perf map file has a line "START SIZE NAME" for each piece of code that a program has made. It
 * is read at the end, since some programs write it only then. */
#include "code.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_MAP_FILE = 1 << 30 };

struct jit {
    int folder_fd; /* the process's /tmp, which stays open once it has gone */
    uint64_t inner_pid, owner;
};

struct sampled {
    uint64_t address;
    uint32_t frame;
};
typedef ARRAY(struct sampled) sampled_list;

static struct jit *jit_in(const char *folder, pid_t pid)
{
    struct jit jit = {.inner_pid = (uint64_t)pid, .owner = geteuid()};
    uint64_t number = 0;

    for (unsigned level = 0; proc_status_number(pid, "NSpid", level, 10, &number); level++)
        jit.inner_pid = number;
    if (proc_status_number(pid, "Uid", 1, 10, &number))
        jit.owner = number;
    /* Last, so that success shows that the process was there for all of the above. */
    jit.folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return must_copy(&jit, 1, sizeof jit);
}

struct jit *jit_of_process(pid_t pid)
{
    char *folder = text_format("/proc/%d/root/tmp", pid);
    struct jit *jit = jit_in(folder, pid);

    free(folder);
    if (jit->folder_fd >= 0)
        return jit;
    jit_free(jit);
    return NULL;
}

struct jit *jit_guess(pid_t pid)
{
    return jit_in("/tmp", pid);
}

void jit_free(struct jit *jit)
{
    if (jit && jit->folder_fd >= 0)
        close(jit->folder_fd);
    free(jit);
}

/* Anyone can leave a file in /tmp, and one from an earlier process may have the same number. */
static const char *fault_of(const struct jit *jit, const struct stat *status, int64_t not_before)
{
    if (!S_ISREG(status->st_mode))
        return "it is not a regular file";
    if (status->st_uid != jit->owner && status->st_uid != 0)
        return "it belongs to another user";
    if (status->st_mtime < not_before - 1)
        return "it is older than the process";
    return status->st_size > LARGEST_MAP_FILE ? "it is larger than 1 GiB" : NULL;
}

/* What is checked is what was opened, since the name may be given to another file at any time. */
static const char *open_checked(const struct jit *jit, int path_fd, int64_t not_before, FILE **file)
{
    struct stat status;
    const char *fault =
        fstat(path_fd, &status) == 0 ? fault_of(jit, &status, not_before) : strerror(errno);
    char *path = text_format("/proc/self/fd/%d", path_fd);

    if (!fault && !(*file = fopen(path, "re")))
        fault = strerror(errno);
    free(path);
    return fault;
}

static FILE *open_map_file(struct tables *tables, const struct jit *jit, int64_t not_before)
{
    char *name = text_format("perf-%" PRIu64 ".map", jit->inner_pid);
    int path_fd = openat(jit->folder_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    FILE *file = NULL;

    if (path_fd < 0) {
        tables_note(tables, "code that was made at run time has no names, as the program wrote no "
                            "/tmp/perf-PID.map (node has --perf-basic-prof, Python -X perf, and "
                            "Java -XX:+DumpPerfMapAtExit)");
    } else {
        const char *fault = open_checked(jit, path_fd, not_before, &file);
        if (fault)
            tables_note(tables, "/tmp/%s is not used for names: %s", name, fault);
        close(path_fd);
    }
    free(name);
    return file;
}

/* Returns how many of the addresses had another name already. */
static size_t name_addresses(struct tables *tables, const struct object *object, char *line,
                             const sampled_list *sampled)
{
    struct profile *profile = tables->profile;
    char *at = line;
    uint64_t start = strtoull(at, &at, 16), size = strtoull(at, &at, 16);
    size_t renamed = 0;

    at += strspn(at, " \t");
    at[strcspn(at, "\r\n")] = '\0';
    for (size_t i = array_count_up_to(sampled, start - 1);
         *at && i < sampled->count && sampled->items[i].address - start < size; i++) {
        uint32_t function =
            tables_function(tables, at, NULL, object->index, (struct source_position){0});
        struct profile_frame *frame = &profile->frames.items[sampled->items[i].frame];
        const char *before = profile->functions.items[frame->function].name;

        renamed += frame->function != function &&
                   strcmp(before, profile->objects.items[object->index].path) != 0;
        frame->function = function;
    }
    return renamed;
}

static void read_names(struct tables *tables, const struct object *object, FILE *file)
{
    sampled_list sampled = {0};
    char *line = NULL;
    size_t room = 0, renamed = 0;

    map_each (entry, &object->places) {
        const struct place *place = entry->value;
        array_push(&sampled, (struct sampled){place->address, place->frames.items[0]});
    }
    array_sort(&sampled, compare_addresses);
    while (getline(&line, &room, file) > 0)
        renamed += name_addresses(tables, object, line, &sampled);
    if (renamed)
        tables_note(tables, "the program made code where other code had been; samples there have "
                            "the later name, which may be wrong");
    free(line);
    array_free(&sampled);
}

void jit_finish(struct tables *tables, const struct layout *layout)
{
    const struct profile *profile = tables->profile;
    struct object *object = layout->made_code;
    int64_t not_before = layout->is_attached ? 0 : profile->started_at;
    FILE *file = open_map_file(tables, object->jit, not_before);

    if (file) {
        read_names(tables, object, file);
        (void)fclose(file);
    }
    jit_free(object->jit);
    object->jit = NULL;
}
