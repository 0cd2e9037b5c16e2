/* The command that has no name: counting events in regions. */
#ifndef FNSTAT_CLI_COUNT_H
#define FNSTAT_CLI_COUNT_H

#include <stdbool.h>

/* Returns the exit status. */
int count_command(int argc, char **argv, bool as_perforator);

#endif
