#include "name_list.h"

#include <dirent.h>
#include <stdlib.h>

void name_list_add(struct name_list *names, char *name)
{
    array_push(names, name);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

bool name_list_add_folder(struct name_list *names, int parent, const char *path)
{
    struct dirent **entries = NULL;
    int count = scandirat(parent, path, &entries, is_visible, versionsort);

    for (int i = 0; i < count; i++) {
        name_list_add(names, text_copy(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return count >= 0;
}

void name_list_suggest(const struct name_list *names, const char *wanted, struct error *err)
{
    struct nearest nearest = {.wanted = wanted};

    for (size_t i = 0; i < names->count; i++)
        nearest_offer(&nearest, names->items[i]);
    nearest_suggest(&nearest, err);
}

void name_list_free(struct name_list *names)
{
    array_each (name, names)
        free(*name);
    array_free(names);
}
