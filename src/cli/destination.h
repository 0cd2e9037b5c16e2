/* Where output goes. NULL or "-" is standard output. */
#pragma once

#include "base/base.h"

/* Whether writing to both would mix two outputs, or lose one. */
bool destinations_collide(const char *a, const char *b);
/* Whether it is one of the files that hold the profile in that directory. */
bool destination_is_in_profile(const char *path, const char *directory);
/* For a command that prints with stdio. Returns `status`, or says why writing failed. */
int finish_printing(int status);
/* How many rows a table should show there; 0 for all, unless it is a terminal. */
size_t destination_most_rows(const char *path);
