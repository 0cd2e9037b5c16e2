/* Walks a path that is to be written, without being led astray by other users' links. */
#include "safe_path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MOST_LINKS = 40 }; /* as in the kernel */

struct walk {
    const char *path;
    char *text;       /* the path, with the links met so far spliced in */
    const char *rest; /* what is left of it */
    struct stat directory;
    unsigned link_count;
    bool takes_directory;
    ARRAY(uid_t) planters; /* owners of followed links, who get no more than their own rights */
    struct safe_path *target;
    struct error *err;
};

/* `access` is W_OK or X_OK. Supplementary groups and ACLs are left out, which errs on refusing. */
static bool user_may(uid_t user, const struct stat *file, mode_t access)
{
    if (file->st_uid == user)
        return true;

    const struct passwd *account = getpwuid(user);
    bool in_group = account && account->pw_gid == file->st_gid;
    return file->st_mode & (in_group ? access << 3 : access);
}

static bool others_can_plant_in(const struct stat *directory)
{
    return directory->st_uid != 0 || (directory->st_mode & (S_IWGRP | S_IWOTH));
}

static bool fail(const struct walk *walk)
{
    return error_from_errno(walk->err, "cannot write %s", walk->path);
}

static bool fail_with(const struct walk *walk, int cause)
{
    errno = cause;
    return fail(walk);
}

static bool refuse_link(const struct walk *walk, uid_t planter)
{
    return error_set(walk->err,
                     "will not write %s: a symbolic link of user %u leads to where that user "
                     "cannot write; give the real path if it is meant",
                     walk->path, planter);
}

static bool refuse_hard_link(const struct walk *walk)
{
    return error_set(walk->err,
                     "will not write %s: another user could have planted this hard link; remove "
                     "it or choose another name",
                     walk->path);
}

/* Takes over `directory`, which may be the -1 of a failed open. */
static bool enter(struct walk *walk, int directory)
{
    if (directory < 0)
        return fail(walk);
    safe_path_close(walk->target);
    walk->target->directory = directory;
    return fstat(directory, &walk->directory) == 0 || fail(walk);
}

/* Takes over `text`. */
static bool continue_with(struct walk *walk, char *text)
{
    free(walk->text);
    walk->rest = walk->text = text;
    return *text != '/' || enter(walk, open("/", O_PATH | O_CLOEXEC));
}

/* Root trusts only its own links. Others distrust those that fs.protected_symlinks would. */
static bool note_link_owner(struct walk *walk, const struct stat *link)
{
    const struct stat *directory = &walk->directory;
    bool is_root = geteuid() == 0;
    bool is_public = (directory->st_mode & S_ISVTX) && (directory->st_mode & S_IWOTH);

    if (++walk->link_count > MOST_LINKS)
        return fail_with(walk, ELOOP);
    if (is_root && link->st_nlink > 1 && others_can_plant_in(directory))
        return refuse_hard_link(walk);
    if (link->st_uid == 0 || link->st_uid == geteuid())
        return true;
    if (is_root || (is_public && link->st_uid != directory->st_uid))
        array_push(&walk->planters, link->st_uid);
    return true;
}

static bool splice_link(struct walk *walk, int link)
{
    char text[PATH_MAX];
    ssize_t length = readlinkat(link, "", text, sizeof text);

    if (length < 0)
        return fail(walk);
    if (length == sizeof text)
        return fail_with(walk, ENAMETOOLONG);
    return continue_with(walk, text_format("%.*s%s", (int)length, text, walk->rest));
}

/* `entry` is what the target's name stands for, not followed. */
static bool pass_entry(struct walk *walk, int entry, bool *arrived)
{
    struct safe_path *target = walk->target;
    struct statfs file_system;

    if (fstat(entry, &target->file) != 0 || fstatfs(entry, &file_system) != 0)
        return fail(walk);
    if (!S_ISLNK(target->file.st_mode)) {
        *arrived = target->exists = !*walk->rest;
        return *arrived || enter(walk, openat(entry, ".", O_PATH | O_CLOEXEC));
    }
    if (!note_link_owner(walk, &target->file))
        return false;
    if (file_system.f_type != PROC_SUPER_MAGIC)
        return splice_link(walk, entry);
    if (*walk->rest)
        return enter(walk,
                     openat(target->directory, target->name, O_PATH | O_DIRECTORY | O_CLOEXEC));
    *arrived = target->is_proc_link = true;
    return safe_path_look(target) || fail(walk);
}

static bool step(struct walk *walk, bool *arrived)
{
    struct safe_path *target = walk->target;

    walk->rest += strspn(walk->rest, "/");
    size_t length = strcspn(walk->rest, "/");
    if (length == 0)
        return fail_with(walk, *walk->path ? EISDIR : ENOENT);
    if (length > NAME_MAX)
        return fail_with(walk, ENAMETOOLONG);
    memcpy(target->name, walk->rest, length);
    target->name[length] = '\0';
    walk->rest += length;

    array_each (planter, &walk->planters)
        if (!user_may(*planter, &walk->directory, X_OK))
            return refuse_link(walk, *planter);

    int entry = openat(target->directory, target->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (entry < 0) {
        *arrived = errno == ENOENT && !*walk->rest;
        return *arrived || fail(walk);
    }
    bool passed = pass_entry(walk, entry, arrived);
    close(entry);
    return passed;
}

static bool could_write(const struct walk *walk, uid_t user)
{
    const struct safe_path *target = walk->target;

    if (!target->exists)
        return user_may(user, &walk->directory, W_OK);

    bool could_replace = walk->directory.st_uid == user && !target->is_proc_link;
    return could_replace || user_may(user, &target->file, W_OK);
}

static bool judge_arrival(const struct walk *walk)
{
    const struct safe_path *target = walk->target;
    bool is_directory = target->exists && S_ISDIR(target->file.st_mode);

    if (is_directory && !walk->takes_directory)
        return fail_with(walk, EISDIR);
    for (size_t i = 0; i < walk->planters.count; i++)
        if (!could_write(walk, walk->planters.items[i]))
            return refuse_link(walk, walk->planters.items[i]);
    if (target->exists && !is_directory && !target->is_proc_link && target->file.st_nlink > 1 &&
        safe_path_is_exposed(target))
        return refuse_hard_link(walk);
    return true;
}

static bool find(const char *path, bool takes_directory, struct safe_path *target,
                 struct error *err)
{
    struct walk walk = {
        .path = path, .takes_directory = takes_directory, .target = target, .err = err};
    bool arrived = false;

    *target = (struct safe_path){.directory = -1};
    bool ok = (*path == '/' || enter(&walk, open(".", O_PATH | O_CLOEXEC))) &&
              continue_with(&walk, text_copy(path));
    while (ok && !arrived)
        ok = step(&walk, &arrived);
    ok = ok && judge_arrival(&walk);

    free(walk.text);
    array_free(&walk.planters);
    if (!ok)
        safe_path_close(target);
    return ok;
}

bool safe_path_find(const char *path, struct safe_path *target, struct error *err)
{
    return find(path, false, target, err);
}

bool safe_path_find_any(const char *path, struct safe_path *target, struct error *err)
{
    return find(path, true, target, err);
}

void safe_path_close(struct safe_path *target)
{
    if (target->directory >= 0)
        close(target->directory);
    target->directory = -1;
}

bool safe_path_look(struct safe_path *target)
{
    int flags = target->is_proc_link ? 0 : AT_SYMLINK_NOFOLLOW;

    target->exists = fstatat(target->directory, target->name, &target->file, flags) == 0;
    return target->exists || errno == ENOENT;
}

bool safe_path_is_exposed(const struct safe_path *target)
{
    struct stat directory;

    if (geteuid() != 0)
        return false;
    if (fstat(target->directory, &directory) != 0)
        return true;
    if (!others_can_plant_in(&directory))
        return false;

    bool only_its_owner_can_plant = !(directory.st_mode & (S_IWGRP | S_IWOTH));
    return !(only_its_owner_can_plant && user_may(directory.st_uid, &target->file, W_OK));
}

int safe_path_open(const struct safe_path *target, int flags)
{
    struct stat opened;

    flags |= O_CLOEXEC | O_NOCTTY | (target->is_proc_link ? 0 : O_NOFOLLOW);
    int fd = openat(target->directory, target->name, flags);
    if (fd < 0)
        return -1;
    if (fstat(fd, &opened) == 0 && opened.st_dev == target->file.st_dev &&
        opened.st_ino == target->file.st_ino)
        return fd;
    close(fd);
    errno = ESTALE;
    return -1;
}

static bool id_from_environment(const char *variable, unsigned *id)
{
    const char *text = getenv(variable);
    uint64_t number = 0;

    if (!text || !parse_whole_number(text, &number))
        return false;
    *id = (unsigned)number;
    return number < UINT_MAX;
}

void safe_path_give_to_sudo_user(int fd, const char *path)
{
    unsigned user = 0, group = 0;

    if (geteuid() != 0 || !id_from_environment("SUDO_UID", &user))
        return;
    if (fchown(fd, user, id_from_environment("SUDO_GID", &group) ? group : (gid_t)-1) != 0)
        say_note("cannot give %s to user %u: %s", path, user, strerror(errno));
}
