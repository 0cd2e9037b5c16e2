/* Finding where a program or library jumps to another frame or stack by its own means: Go's
 * scheduler, __builtin_longjmp, and the assembly of fiber libraries such as Boost.Context. */
#pragma once

#include "count/engine/site.h"

void stack_jumps_find(struct image *image, hook_places *out);
