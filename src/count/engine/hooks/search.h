/* Finding the hooks of an image, with no process. */
#pragma once

#include "count/engine/site.h"

/* Of the system calls, it looks only for those of `hooks`, a set of bits. */
void hooks_find(struct image *image, bool is_executable, unsigned hooks, hook_places *out);
bool hooks_is_sanitizer(struct image *image);
