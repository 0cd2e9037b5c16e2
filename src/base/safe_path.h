/* A place: the directory and name that a path to be written leads to.
 *
 * The path is walked one component at a time, by descriptor, so that a link is judged and followed
 * in one step and nobody can swap it in between. */
#ifndef FNSTAT_BASE_PLACE_H
#define FNSTAT_BASE_PLACE_H

#include "base/base.h"

#include <limits.h>
#include <sys/stat.h>

struct place {
    int directory; /* O_PATH */
    char name[NAME_MAX + 1];
    bool is_proc_link; /* such as /proc/self/fd/1, which only the kernel can follow */
    bool exists;
    struct stat file; /* if it exists */
};

/* Refuses a path on which another user's link leads to something that they could not write.
 * On failure there is nothing to close. */
bool place_find(const char *path, struct place *place, struct error *err);
/* The same, for a path that may be a directory. */
bool place_find_any(const char *path, struct place *place, struct error *err);
void place_close(struct place *place);

/* Reads `exists` and `file` again. False, with errno set, if that cannot be told. */
bool place_look(struct place *place);
/* We are root, and somebody who could not write the file could have linked it here. */
bool place_is_exposed(const struct place *place);
/* Opens the file that was last looked at, and no other. -1 with errno set on failure. */
int place_open(const struct place *place, int flags);

/* For a file that we have just made. Failure is only a note, which names `path`. */
void place_give_to_sudo_user(int fd, const char *path);

#endif
