/* A folder that is ours alone while we fill it. The claim is a lock on the folder itself. */
#include "place.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

struct folder {
    char *path;
    DIR *held;
    ARRAY(struct place) made; /* parents first */
};

static bool has_entries(DIR *directory)
{
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return true;
    return false;
}

static DIR *open_directory(const struct place *place)
{
    int fd = place_open(place, O_RDONLY | O_DIRECTORY);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);

    if (fd >= 0 && !directory)
        close(fd);
    return directory;
}

/* Its name may have been given to another directory meanwhile, so only an empty one is given. */
static void give_away(const struct place *place, const char *path)
{
    DIR *directory = open_directory(place);

    if (!directory)
        return;
    if (!has_entries(directory))
        place_give_to_sudo_user(dirfd(directory), path);
    closedir(directory);
}

static bool make_at(struct folder *folder, struct place *place, const char *path)
{
    if (mkdirat(place->directory, place->name, ACCESSPERMS) != 0)
        return errno == EEXIST && place_look(place);
    if (!place_look(place))
        return false;
    give_away(place, path);

    struct place made = *place;
    made.directory = fcntl(place->directory, F_DUPFD_CLOEXEC, 0);
    array_push(&folder->made, made);
    return true;
}

/* Of the first `length` bytes of `path`. */
static char *without_last_slashes(const char *path, size_t length)
{
    while (length > 1 && path[length - 1] == '/')
        length--;
    return text_format("%.*s", (int)length, path);
}

static bool find_or_make(struct folder *folder, const char *path, struct place *place,
                         struct error *err);

static bool make_parent(struct folder *folder, const char *path, struct error *err)
{
    char *parent = without_last_slashes(path, (size_t)(text_file_name(path) - path));
    struct place place;
    bool ok = *parent && find_or_make(folder, parent, &place, err);

    if (ok)
        place_close(&place);
    free(parent);
    return ok;
}

static bool find_or_make(struct folder *folder, const char *path, struct place *place,
                         struct error *err)
{
    if (!place_find_any(path, place, err) &&
        !(err->number == ENOENT && make_parent(folder, path, err) &&
          place_find_any(path, place, err)))
        return false;
    if (place->exists || make_at(folder, place, path))
        return true;
    error_from_errno(err, "cannot make the directory %s", path);
    place_close(place);
    return false;
}

static bool refuse(const struct folder *folder, const char *why, struct error *err)
{
    error_set(err, "will not write in %s: %s", folder->path, why);
    err->number = ENOTEMPTY;
    return false;
}

static bool claim(struct folder *folder, struct error *err)
{
    struct place place;

    if (!find_or_make(folder, folder->path, &place, err))
        return false;
    folder->held = open_directory(&place);
    if (!folder->held)
        error_from_errno(err, "cannot write in %s", folder->path);
    place_close(&place);
    if (!folder->held)
        return false;

    /* A file system without locks fails in some other way, and is taken on trust. */
    if (flock(dirfd(folder->held), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        array_each (made, &folder->made)
            place_close(made);
        folder->made.count = 0; /* whoever made them, they are the winner's now */
        return refuse(folder, "another process is writing there; name another directory", err);
    }
    return !has_entries(folder->held) ||
           refuse(folder, "it has files in it; remove it, or name another directory", err);
}

struct folder *folder_claim(const char *path, struct error *err)
{
    struct folder *folder = must_alloc(1, sizeof *folder);

    folder->path = without_last_slashes(path, strlen(path));
    if (claim(folder, err))
        return folder;
    folder_release(folder);
    return NULL;
}

bool folder_restore(struct folder *folder, struct error *err)
{
    struct stat held, named;

    if (folder->held) {
        if (fstat(dirfd(folder->held), &held) == 0 && stat(folder->path, &named) == 0 &&
            held.st_dev == named.st_dev && held.st_ino == named.st_ino)
            return true;
        closedir(folder->held);
        folder->held = NULL;
    }
    return claim(folder, err);
}

void folder_release(struct folder *folder)
{
    if (!folder)
        return;
    for (size_t i = folder->made.count; i-- > 0;) {
        struct place *made = &folder->made.items[i];
        (void)unlinkat(made->directory, made->name, AT_REMOVEDIR); /* one with files stays */
        place_close(made);
    }
    if (folder->held)
        closedir(folder->held);
    array_free(&folder->made);
    free(folder->path);
    free(folder);
}
