/* A folder that is ours alone while we fill it. The claim is a lock on the folder itself. */
#include "safe_path.h"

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
    ARRAY(struct safe_path) made; /* parents first */
};

static bool has_entries(DIR *directory)
{
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return true;
    return false;
}

static DIR *open_directory(const struct safe_path *target)
{
    int fd = safe_path_open(target, O_RDONLY | O_DIRECTORY);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);

    if (fd >= 0 && !directory)
        close(fd);
    return directory;
}

/* Its name may have been given to another directory meanwhile, so only an empty one is given. */
static void give_away(const struct safe_path *target, const char *path)
{
    DIR *directory = open_directory(target);

    if (!directory)
        return;
    if (!has_entries(directory))
        safe_path_give_to_sudo_user(dirfd(directory), path);
    closedir(directory);
}

static bool make_at(struct folder *folder, struct safe_path *target, const char *path)
{
    if (mkdirat(target->directory, target->name, ACCESSPERMS) != 0)
        return errno == EEXIST && safe_path_look(target);
    if (!safe_path_look(target))
        return false;
    give_away(target, path);

    struct safe_path made = *target;
    made.directory = fcntl(target->directory, F_DUPFD_CLOEXEC, 0);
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

static bool find_or_make(struct folder *folder, const char *path, struct safe_path *target,
                         struct error *err);

static bool make_parent(struct folder *folder, const char *path, struct error *err)
{
    char *parent = without_last_slashes(path, (size_t)(text_file_name(path) - path));
    struct safe_path target;
    bool ok = *parent && find_or_make(folder, parent, &target, err);

    if (ok)
        safe_path_close(&target);
    free(parent);
    return ok;
}

static bool find_or_make(struct folder *folder, const char *path, struct safe_path *target,
                         struct error *err)
{
    if (!safe_path_find_any(path, target, err) &&
        !(err->number == ENOENT && make_parent(folder, path, err) &&
          safe_path_find_any(path, target, err)))
        return false;
    if (target->exists || make_at(folder, target, path))
        return true;
    error_from_errno(err, "cannot make the directory %s", path);
    safe_path_close(target);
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
    struct safe_path target;

    if (!find_or_make(folder, folder->path, &target, err))
        return false;
    folder->held = open_directory(&target);
    if (!folder->held)
        error_from_errno(err, "cannot write in %s", folder->path);
    safe_path_close(&target);
    if (!folder->held)
        return false;

    /* A file system without locks fails in some other way, and is taken on trust. */
    if (flock(dirfd(folder->held), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        array_each (made, &folder->made)
            safe_path_close(made);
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

const char *folder_path(const struct folder *folder)
{
    return folder->path;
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
        struct safe_path *made = &folder->made.items[i];
        (void)unlinkat(made->directory, made->name, AT_REMOVEDIR); /* one with files stays */
        safe_path_close(made);
    }
    if (folder->held)
        closedir(folder->held);
    array_free(&folder->made);
    free(folder->path);
    free(folder);
}
