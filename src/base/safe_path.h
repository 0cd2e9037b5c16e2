/* A safe path: the directory and name that a path to be written leads to.
 *
 * The path is walked one component at a time, by descriptor, so that a link is judged and followed
 * in one step and nobody can swap it in between. */
#pragma once

#include "base/base.h"

#include <limits.h>
#include <sys/stat.h>

struct safe_path {
    int directory; /* O_PATH */
    char name[NAME_MAX + 1];
    bool is_proc_link; /* such as /proc/self/fd/1, which only the kernel can follow */
    bool exists;
    struct stat file; /* if it exists */
};

/* Refuses a path on which another user's link leads to something that they could not write.
 * On failure there is nothing to close. */
bool safe_path_find(const char *path, struct safe_path *target, struct error *err);
/* The same, for a path that may be a directory. */
bool safe_path_find_any(const char *path, struct safe_path *target, struct error *err);
void safe_path_close(struct safe_path *target);

/* Reads `exists` and `file` again. False, with errno set, if that cannot be told. */
bool safe_path_look(struct safe_path *target);
/* We are root, and somebody who could not write the file could have linked it here. */
bool safe_path_is_exposed(const struct safe_path *target);
/* Opens the file that was last looked at, and no other. -1 with errno set on failure. */
int safe_path_open(const struct safe_path *target, int flags);

/* For a file that we have just made. Failure is only a note, which names `path`. */
void safe_path_give_to_sudo_user(int fd, const char *path);
