/* Reading /proc/PID/maps. */
#include "space.h"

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

bool maps_read(pid_t tid, struct maps *maps, struct error *err)
{
    *maps = (struct maps){.text = file_read_text("/proc/%d/maps", tid)};
    if (!maps->text || !*maps->text) {
        if (maps->text || errno == ENOENT)
            errno = ESRCH;
        error_from_errno(err, "cannot read the memory map of thread %d", tid);
        maps_free(maps);
        return false;
    }

    char *rest = maps->text;
    for (char *line = strsep(&rest, "\n"); line; line = strsep(&rest, "\n")) {
        struct mapping mapping;
        if (parse_line(line, &mapping))
            array_push(&maps->mappings, mapping);
    }
    return true;
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
    array_each (mapping, &maps->mappings)
        if (range_holds(mapping->range, address))
            return mapping;
    return NULL;
}

void maps_free(struct maps *maps)
{
    free(maps->text);
    array_free(&maps->mappings);
    maps->text = NULL;
}
