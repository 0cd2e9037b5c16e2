/* Running the project's Makefile from a test. It takes the executable under test as it is, and
 * whatever else it builds goes to `made` in the scratch folder. */
#ifndef FNSTAT_TEST_INSTALLING_H
#define FNSTAT_TEST_INSTALLING_H

#include "support.h"

/* `arguments` is read by the shell, in the scratch folder. */
struct outcome project_make(const char *arguments);
struct outcome project_make_ok(const char *arguments);

#endif
