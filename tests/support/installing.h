/* Running the project's Makefile from a test. It takes the executable under test as it is, and
 * whatever else it builds goes to `made` in the scratch folder. */
#pragma once

#include "support.h"

/* `arguments` is read by the shell, in the scratch folder. */
struct outcome project_make(const char *arguments);
struct outcome project_make_ok(const char *arguments);
