/* Reading /proc/PID/maps. */
#include "linux/space.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* start-end rwxp offset major:minor inode name */
static bool parse_line(char *at, struct mapping *mapping)
{
    mapping->range.start = strtoull(at, &at, 16);
    if (*at != '-')
        return false;
    mapping->range.end = strtoull(at + 1, &at, 16);
    if (strlen(at) < sizeof " rwxp")
        return false;
    mapping->is_writable = at[2] == 'w';
    mapping->is_executable = at[3] == 'x';
    mapping->is_shared = at[4] == 's';
    mapping->offset = strtoull(at + 5, &at, 16);
    at += strspn(at, " ");
    mapping->inode = strtoull(at + strcspn(at, " "), &at, 10);
    mapping->name = at + strspn(at, " ");
    return true;
}

/* Whether the line is beyond the file that is mapped at the address. `inode` keeps that file's. */
static bool is_past(char *line, uint64_t address, uint64_t *inode)
{
    struct mapping mapping;

    if (!parse_line(line, &mapping))
        return false;
    if (mapping.range.start <= address)
        *inode = mapping.inode;
    return mapping.range.start > address && (!mapping.inode || mapping.inode != *inode);
}

/* The kernel makes the text as it is read, from the lowest address up. NULL on failure. */
static char *read_text_past(pid_t tid, uint64_t address, bool *is_whole)
{
    char *path = text_format("/proc/%d/maps", tid), *text = NULL, *line = NULL;
    FILE *file = fopen(path, "re");
    size_t size = 0, room = 0;
    uint64_t inode = 0;

    free(path);
    if (!file)
        return NULL;

    FILE *copy = text_stream(&text, &size);
    while (!(*is_whole = getline(&line, &room, file) < 0) && !is_past(line, address, &inode))
        fputs(line, copy);

    int cause = *is_whole && !feof(file) ? errno : 0;
    text_stream_close(copy);
    (void)fclose(file); /* it was only read */
    free(line);
    if (!cause)
        return text;
    free(text);
    errno = cause;
    return NULL;
}

bool maps_read_past(pid_t tid, uint64_t address, struct maps *maps, struct error *err)
{
    bool is_whole = false;

    *maps = (struct maps){.text = read_text_past(tid, address, &is_whole)};
    if (!maps->text || (is_whole && !*maps->text)) {
        if (maps->text || errno == ENOENT)
            errno = ESRCH;
        error_from_errno(err, "cannot read the memory map of thread %d", tid);
        maps_free(maps);
        return false;
    }

    char *rest = maps->text;
    for (char *line = strsep(&rest, "\n"); line; line = strsep(&rest, "\n")) {
        struct mapping mapping;
        if (parse_line(line, &mapping)) {
            array_push(&maps->mappings, mapping);
            maps->end = mapping.range.end;
        }
    }
    if (is_whole)
        maps->end = UINT64_MAX;
    return true;
}

bool maps_read(pid_t tid, struct maps *maps, struct error *err)
{
    return maps_read_past(tid, UINT64_MAX, maps, err);
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
    size_t before = array_count_up_to(&maps->mappings, address);

    return before && address < maps->mappings.items[before - 1].range.end
               ? &maps->mappings.items[before - 1]
               : NULL;
}

void maps_free(struct maps *maps)
{
    free(maps->text);
    array_free(&maps->mappings);
    maps->text = NULL;
}
