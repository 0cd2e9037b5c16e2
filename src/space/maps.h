/* /proc/PID/maps, and the files that it names. */
#ifndef FNSTAT_SPACE_MAPS_H
#define FNSTAT_SPACE_MAPS_H

#include "space.h"

struct mapping {
    struct address_range range;
    uint64_t offset, inode;
    bool is_writable, is_executable, is_shared;
    const char *name; /* may be empty */
};

struct maps {
    char *text;
    ARRAY(struct mapping) mappings; /* by address */
};

bool maps_read(pid_t tid, struct maps *maps, struct error *err);
const struct mapping *maps_find(const struct maps *maps, uint64_t address);
void maps_free(struct maps *maps);

/* The image that a mapping is of. NULL if it is no x86-64 ELF file, or, with a note, unreadable. */
struct image *shelf_image(struct shelf *shelf, const struct space *space, pid_t tid,
                          const struct mapping *mapping, bool is_executable);

#endif
