/* From a mapping to its image, though the file be deleted or in another mount namespace. */
#pragma once

#include "linux/space/maps.h"

/* The images of all spaces of a run, so that each file is read once. Starts zeroed. */
struct image_cache {
    ARRAY(struct cached_image *) images;
    struct map newest; /* of those, by device and inode */
    int shortage;      /* errno, once a file has gone unread for want of descriptors or memory */
};

typedef ARRAY(struct image *) image_list;

/* The image of a file that is mapped now. NULL if it is no ELF file for this architecture, or, with
 * a note, if it is unreadable. */
struct image *image_cache_image(struct image_cache *cache, pid_t tid, const struct mapping *mapping,
                                bool is_executable);
/* The vDSO's, which is made from the first copy of its bytes that is given. NULL on failure. */
struct image *image_cache_vdso(struct image_cache *cache, const void *bytes, size_t size);
/* Keeps within reach the file that a thread has just mapped, or else what has taken its name. It
 * reads nothing. Returns an O_PATH descriptor, or -1. */
int image_cache_hold(pid_t tid, const struct mapping *mapping);
/* The image of a file that a thread had mapped, though it may be gone by now or have another file
 * there. The file must have `build_id`, or if that is NULL the mapping's inode. `held_fd` is what
 * image_cache_hold gave, or -1. NULL on failure. */
struct image *image_cache_image_that_was(struct image_cache *cache, pid_t tid,
                                         const struct mapping *mapping, const char *build_id,
                                         int held_fd, struct error *err);
/* Appends them in the order that they were first seen. */
void image_cache_list(const struct image_cache *cache, image_list *out);
void image_cache_free(struct image_cache *cache);
