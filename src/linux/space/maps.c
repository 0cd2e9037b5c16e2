#include "linux/space/maps.h"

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

/* The kernel makes the text as it is read, from the lowest address up. Returns errno, or 0. */
static int read_past(FILE *file, uint64_t address, struct maps *maps)
{
    char *line = NULL;
    size_t room = 0;
    uint64_t inode = 0; /* of the file that is mapped at the address */
    bool is_whole = false;

    for (struct mapping mapping; !(is_whole = getline(&line, &room, file) < 0);) {
        if (!parse_line(line, &mapping))
            continue;
        if (mapping.range.start <= address)
            inode = mapping.inode;
        else if (!mapping.inode || mapping.inode != inode)
            break;
        mapping.name = text_copy_part(mapping.name, strcspn(mapping.name, "\n"));
        array_push(&maps->mappings, mapping);
        maps->end = mapping.range.end;
    }

    int cause = !is_whole ? 0 : !feof(file) ? errno : maps->end ? 0 : ESRCH;
    if (is_whole)
        maps->end = UINT64_MAX;
    free(line);
    return cause;
}

bool maps_read_past(pid_t tid, uint64_t address, struct maps *maps, struct error *err)
{
    char *path = text_format("/proc/%d/maps", tid);
    FILE *file = fopen(path, "re");

    *maps = (struct maps){0};

    int cause = file ? read_past(file, address, maps) : errno;
    if (file)
        (void)fclose(file); /* it was only read */
    free(path);
    if (!cause)
        return true;
    maps_free(maps);
    errno = cause == ENOENT ? ESRCH : cause;
    return error_from_errno(err, "cannot read the memory map of thread %d", tid);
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
    array_each (mapping, &maps->mappings)
        free((char *)mapping->name);
    array_free(&maps->mappings);
}
