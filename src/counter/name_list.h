/* A list of names that owns them. A zeroed list is empty. */
#ifndef FNSTAT_COUNTER_NAME_LIST_H
#define FNSTAT_COUNTER_NAME_LIST_H

#include "base.h"

struct name_list {
    char **items;
    size_t count, capacity;
};

/* Takes over `name`. */
void name_list_add(struct name_list *names, char *name);
/* Adds a folder's entries in order, as openat finds it. False, with errno, if it cannot be read. */
bool name_list_add_folder(struct name_list *names, int parent, const char *path);
/* Appends to `err` the names that are close to `wanted`, if any are. */
void name_list_suggest(const struct name_list *names, const char *wanted, struct error *err);
void name_list_free(struct name_list *names);

#endif
