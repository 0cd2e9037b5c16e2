/* /proc/PID/maps. */
#pragma once

#include "binary/image.h"

#include <sys/types.h>

struct mapping {
    struct address_range range;
    uint64_t offset, inode;
    bool is_writable, is_executable, is_shared;
    const char *name; /* may be empty */
};

struct maps {
    ARRAY(struct mapping) mappings; /* by address */
    uint64_t end;                   /* nothing is known from here up */
};

bool maps_read(pid_t tid, struct maps *maps, struct error *err);
/* Only up to the end of the file that is mapped at the address. */
bool maps_read_past(pid_t tid, uint64_t address, struct maps *maps, struct error *err);
const struct mapping *maps_find(const struct maps *maps, uint64_t address);
void maps_free(struct maps *maps);
