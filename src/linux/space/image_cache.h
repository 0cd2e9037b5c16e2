/* The files that a space has mapped. */
#ifndef FNSTAT_LINUX_SPACE_IMAGE_CACHE_H
#define FNSTAT_LINUX_SPACE_IMAGE_CACHE_H

#include "linux/space.h"

/* The image that a mapping is of. NULL if it is no x86-64 ELF file, or, with a note, unreadable. */
struct image *image_cache_image(struct image_cache *image_cache, const struct space *space,
                                pid_t tid, const struct mapping *mapping, bool is_executable);

#endif
