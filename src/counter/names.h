/* A list of names that owns them. A zeroed list is empty. */
#ifndef FNSTAT_COUNTER_NAMES_H
#define FNSTAT_COUNTER_NAMES_H

#include "base.h"

struct names {
    char **items;
    size_t count, capacity;
};

/* Takes over `name`. */
void names_add(struct names *names, char *name);
/* Adds a folder's entries in order, as openat finds it. False, with errno, if it cannot be read. */
bool names_add_folder(struct names *names, int parent, const char *path);
/* Appends to `err` the names that are close to `wanted`, if any are. */
void names_suggest(const struct names *names, const char *wanted, struct error *err);
void names_free(struct names *names);

#endif
