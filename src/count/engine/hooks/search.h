/* Finding the hooks of an image, with no process. */
#ifndef FNSTAT_COUNT_ENGINE_HOOKS_SEARCH_H
#define FNSTAT_COUNT_ENGINE_HOOKS_SEARCH_H

#include "count/engine/site.h"

/* Of the system calls, it looks only for those of `hooks`, a set of bits. */
void hooks_find(struct image *image, bool is_executable, unsigned hooks, hook_places *out);
bool hooks_is_sanitizer(struct image *image);

#endif
