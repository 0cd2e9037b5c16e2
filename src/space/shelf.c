/* From a mapping to its image, though the file be deleted or in another mount namespace. */
#include "maps.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DELETED " (deleted)"

struct shelved_image {
    struct stat status;  /* all zero for the vDSO */
    struct image *image; /* NULL if it could not be read */
};

static struct shelved_image *find(struct shelf *shelf, const struct stat *status)
{
    array_each (shelved, &shelf->images) {
        const struct stat *known = &(*shelved)->status;
        if (known->st_dev == status->st_dev && known->st_ino == status->st_ino &&
            known->st_size == status->st_size && known->st_mtim.tv_sec == status->st_mtim.tv_sec &&
            known->st_mtim.tv_nsec == status->st_mtim.tv_nsec)
            return *shelved;
    }
    return NULL;
}

static struct image *shelve(struct shelf *shelf, const struct stat *status, struct image *image)
{
    struct shelved_image shelved = {*status, image};

    array_push(&shelf->images, must_copy(&shelved, 1, sizeof shelved));
    return image;
}

static struct image *vdso_image(struct shelf *shelf, const struct space *space,
                                const struct mapping *mapping)
{
    const struct stat none = {0};
    const struct shelved_image *shelved = find(shelf, &none);
    size_t size = mapping->range.end - mapping->range.start;
    struct error ignored; /* then there are no regions in it */

    if (shelved)
        return shelved->image;

    void *bytes = must_alloc(size, 1);
    struct image *image = space_read(space, mapping->range.start, bytes, size, &ignored)
                              ? image_open_memory(bytes, size, "linux-vdso.so.1", &ignored)
                              : NULL;
    free(bytes);
    return image ? shelve(shelf, &none, image) : NULL;
}

/* Frees `path`. A name can be given to another file, so `inode`, unless 0, must match. */
static int open_regular(char *path, uint64_t inode, struct stat *status)
{
    int fd = -1;

    if (stat(path, status) == 0) {
        errno = ENOENT;
        if (S_ISREG(status->st_mode) && (!inode || status->st_ino == inode))
            fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    }
    free(path);
    return fd;
}

static int open_mapped_file(pid_t tid, const struct mapping *mapping, bool is_executable,
                            struct stat *status)
{
    /* The first way is only for root. */
    int fd = open_regular(text_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
                                      mapping->range.start, mapping->range.end),
                          0, status);

    if (fd < 0 && is_executable)
        fd = open_regular(text_format("/proc/%d/exe", tid), 0, status);
    if (fd < 0)
        fd = open_regular(text_copy(mapping->name), mapping->inode, status);
    /* Some overlay file systems show another inode in the map, so this one goes by name alone. */
    if (fd < 0 && !text_ends_with(mapping->name, DELETED))
        fd = open_regular(text_format("/proc/%d/root%s", tid, mapping->name), 0, status);
    return fd;
}

struct image *shelf_image(struct shelf *shelf, const struct space *space, pid_t tid,
                          const struct mapping *mapping, bool is_executable)
{
    struct stat status;
    struct error err;

    if (!mapping->inode)
        return vdso_image(shelf, space, mapping);

    int fd = open_mapped_file(tid, mapping, is_executable, &status);
    if (fd < 0) {
        say_note("regions in %s are not measured, as it cannot be read: %s%s", mapping->name,
                 strerror(errno), geteuid() ? "; with sudo it can" : "");
        return NULL;
    }
    const struct shelved_image *shelved = find(shelf, &status);
    if (shelved) {
        close(fd);
        return shelved->image;
    }

    char *path = text_copy(mapping->name), *root = text_format("/proc/%d/root", tid);
    if (text_ends_with(path, DELETED))
        path[strlen(path) - strlen(DELETED)] = '\0';
    struct image *image = image_open_fd(fd, path, root, &err);
    if (!image)
        (is_executable ? say_note : say_verbose)("%s; it is not measured", err.text);
    free(path);
    free(root);
    return shelve(shelf, &status, image);
}

void shelf_list(const struct shelf *shelf, image_list *out)
{
    array_each (shelved, &shelf->images)
        if ((*shelved)->image)
            array_push(out, (*shelved)->image);
}

void shelf_free(struct shelf *shelf)
{
    array_each (shelved, &shelf->images) {
        if ((*shelved)->image)
            image_close((*shelved)->image);
        free(*shelved);
    }
    array_free(&shelf->images);
}
