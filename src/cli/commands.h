/* The subcommands. Each gets its own name as argv[0], and returns the status to exit with. */
#pragma once

#include "base/base.h"

struct subcommand {
    const char *name;
    int (*run)(int argc, char **argv);
};

/* NULL if there is none of that name. */
const struct subcommand *subcommand_find(const char *name);

/* The command that has no name: counting events in regions. */
int count_command(int argc, char **argv, bool as_perforator);
int regions_command(int argc, char **argv);
int doctor_command(int argc, char **argv);
int run_command(int argc, char **argv);
int attach_command(int argc, char **argv);
int report_command(int argc, char **argv);
int cycle_command(int argc, char **argv);
int diff_command(int argc, char **argv);
