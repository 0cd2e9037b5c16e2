/* The files that a space has mapped. */
#ifndef FNSTAT_SPACE_SHELF_H
#define FNSTAT_SPACE_SHELF_H

#include "linux/space.h"

/* The image that a mapping is of. NULL if it is no x86-64 ELF file, or, with a note, unreadable. */
struct image *shelf_image(struct shelf *shelf, const struct space *space, pid_t tid,
                          const struct mapping *mapping, bool is_executable);

#endif
