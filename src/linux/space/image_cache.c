#include "linux/space/image_cache.h"

#include "asm/elf.h"
#include "linux/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DELETED " (deleted)"

struct cached_image {
    struct stat status;  /* all zero for the vDSO */
    struct image *image; /* NULL if it could not be read */
    bool is_racy;        /* so its checksum must match too */
    uint32_t checksum;
};

/* As in git: the file has changed so lately that another change could get the same times. Those are
 * from the kernel's last tick, or on some file systems in whole seconds, or pairs of them. */
static bool is_racy(const struct stat *status)
{
    struct timespec now = {0};

    (void)clock_gettime(CLOCK_REALTIME_COARSE, &now); /* cannot fail */
    return timespec_ns(now) <=
           timespec_ns(status->st_ctim) + (status->st_ctim.tv_nsec ? MILLISECONDS(10) : SECONDS(2));
}

/* A program can set a file's modification time, but not its change time. */
static bool is_same_status(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           timespec_ns(a->st_mtim) == timespec_ns(b->st_mtim) &&
           timespec_ns(a->st_ctim) == timespec_ns(b->st_ctim);
}

static uint64_t key_of(const struct stat *status)
{
    return status->st_ino ^ status->st_dev << 40;
}

static struct cached_image *find(struct image_cache *cache, const struct stat *status)
{
    struct cached_image *cached = map_get(&cache->newest, key_of(status));

    if (!cached || !is_same_status(&cached->status, status))
        return NULL;
    if (!cached->is_racy)
        return cached;

    bool is_still_racy = is_racy(status);
    if (image_checksum(cached->image) != cached->checksum)
        return NULL;
    cached->is_racy = is_still_racy;
    return cached;
}

static struct image *remember(struct image_cache *cache, const struct stat *status,
                              struct image *image)
{
    struct cached_image *cached = must_alloc(1, sizeof *cached);

    *cached = (struct cached_image){*status, image, .is_racy = image && is_racy(status)};
    if (cached->is_racy)
        cached->checksum = image_checksum(image);
    array_push(&cache->images, cached);
    map_put(&cache->newest, key_of(status), cached);
    return image;
}

struct image *image_cache_vdso(struct image_cache *cache, const void *bytes, size_t size)
{
    const struct stat none = {0};
    const struct cached_image *cached = find(cache, &none);
    struct error ignored; /* then there are no regions in it */

    if (cached)
        return cached->image;

    struct image *image = image_open_memory(bytes, size, "linux-vdso.so.1", &ignored);
    return image ? remember(cache, &none, image) : NULL;
}

enum { TO_READ = O_RDONLY | O_NONBLOCK | O_NOCTTY };

/* Frees `path`, which may be NULL. A name can be given to another file, so `inode`, unless 0, must
 * match. */
static int open_regular(char *path, int flags, uint64_t inode, struct stat *status)
{
    int fd = -1;

    if (path && stat(path, status) == 0) {
        errno = ENOENT;
        if (S_ISREG(status->st_mode) && (!inode || status->st_ino == inode))
            fd = open(path, flags | O_CLOEXEC);
    }
    if (fd >= 0)
        (void)fstat(fd, status); /* of what was opened, should that be another file by now */
    free(path);
    return fd;
}

/* The first is only for root. The last is for overlay file systems, some of which show another
 * inode in the map. */
enum way { BY_MAPPING, BY_EXECUTABLE, BY_NAME, BY_NAME_ALONE, WAYS };

/* NULL if there is no such way. */
static char *path_by(enum way way, pid_t tid, const struct mapping *mapping)
{
    if (way == BY_MAPPING)
        return text_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->range.start,
                           mapping->range.end);
    if (way == BY_EXECUTABLE)
        return text_format("/proc/%d/exe", tid);
    if (way == BY_NAME)
        return text_copy(mapping->name);
    if (text_ends_with(mapping->name, DELETED))
        return NULL;
    return text_format("/proc/%d/root%s", tid, mapping->name);
}

static int open_mapped_file(pid_t tid, const struct mapping *mapping, bool is_executable,
                            struct stat *status)
{
    int fd = -1;

    errno = 0;
    for (enum way way = 0; way < WAYS && fd < 0 && !errno_is_shortage(errno); way++)
        if (way != BY_EXECUTABLE || is_executable)
            fd = open_regular(path_by(way, tid, mapping), TO_READ,
                              way == BY_NAME ? mapping->inode : 0, status);
    return fd;
}

static char *path_of(const struct mapping *mapping)
{
    char *path = text_copy(mapping->name);

    if (text_ends_with(path, DELETED))
        path[strlen(path) - strlen(DELETED)] = '\0';
    return path;
}

/* Takes over `fd`. `err` is left alone if the file has failed before. */
static struct image *image_of_file(struct image_cache *cache, int fd, const struct stat *status,
                                   pid_t tid, const struct mapping *mapping, struct error *err)
{
    const struct cached_image *cached = find(cache, status);
    if (cached) {
        close(fd);
        return cached->image;
    }

    char *path = path_of(mapping), *root = text_format("/proc/%d/root", tid);
    struct image *image = image_open_fd(fd, path, root, err);
    free(path);
    free(root);
    return remember(cache, status, image);
}

struct image *image_cache_image(struct image_cache *cache, pid_t tid, const struct mapping *mapping,
                                bool is_executable)
{
    struct stat status;
    struct error err = {0};

    int fd = open_mapped_file(tid, mapping, is_executable, &status);
    if (fd < 0 && errno_is_shortage(errno)) {
        cache->shortage = errno;
        return NULL;
    }
    if (fd < 0) {
        say_note("regions in %s are not measured, as it cannot be read: %s%s", mapping->name,
                 strerror(errno), geteuid() ? "; with sudo it can" : "");
        return NULL;
    }

    struct image *image = image_of_file(cache, fd, &status, tid, mapping, &err);
    if (!image && errno_is_shortage(err.number))
        cache->shortage = err.number;
    else if (!image && err.kind != ERROR_NONE)
        (is_executable ? say_note : say_verbose)("%s; it is not measured", err.text);
    return image;
}

static bool is_executable_of(pid_t tid, const struct mapping *mapping)
{
    char *target = proc_executable(tid), *path = path_of(mapping);
    bool is_it = text_starts_with(target, path) &&
                 (!target[strlen(path)] || strcmp(target + strlen(path), DELETED) == 0);

    free(target);
    free(path);
    return is_it;
}

/* There may be no inode to tell files apart by, so the thread's own root comes before ours. */
int image_cache_hold(pid_t tid, const struct mapping *mapping)
{
    static const enum way surest_first[] = {BY_MAPPING, BY_EXECUTABLE, BY_NAME_ALONE, BY_NAME};
    struct stat status;
    int fd = -1;

    for (size_t i = 0; i < COUNT_OF(surest_first) && fd < 0; i++)
        if (surest_first[i] != BY_EXECUTABLE || is_executable_of(tid, mapping))
            fd = open_regular(path_by(surest_first[i], tid, mapping), O_PATH, mapping->inode,
                              &status);
    return fd;
}

struct image *image_cache_image_that_was(struct image_cache *cache, pid_t tid,
                                         const struct mapping *mapping, const char *build_id,
                                         int held_fd, struct error *err)
{
    struct image *found = NULL;
    struct stat status;

    /* The held descriptor comes before the other ways. */
    for (int way = held_fd < 0 ? 0 : -1; way < WAYS && !found; way++) {
        char *path =
            way < 0 ? text_format("/proc/self/fd/%d", held_fd) : path_by(way, tid, mapping);
        int fd = open_regular(path, TO_READ, build_id || way == BY_NAME_ALONE ? 0 : mapping->inode,
                              &status);

        if (fd >= 0 && build_id && !image_file_has_build_id(fd, build_id))
            close(fd);
        else if (fd >= 0)
            found = image_of_file(cache, fd, &status, tid, mapping, err);
    }
    if (!found)
        error_set(err, "%s is unreadable, gone, or no " ARCH_NAME " ELF file", mapping->name);
    return found;
}

void image_cache_list(const struct image_cache *cache, image_list *out)
{
    array_each (cached, &cache->images)
        if ((*cached)->image)
            array_push(out, (*cached)->image);
}

void image_cache_free(struct image_cache *cache)
{
    array_each (cached, &cache->images) {
        if ((*cached)->image)
            image_close((*cached)->image);
        free(*cached);
    }
    array_free(&cache->images);
    map_free(&cache->newest);
}
