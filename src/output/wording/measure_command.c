/* The command that takes a user from a hot function to its exact counts. */
#include "output/wording.h"

#include <stdlib.h>

char *profile_measure_command(const struct profile *profile, uint32_t function)
{
    char *const *region = &profile->functions.items[function].region;

    if (!*region || (!profile->attached_pid && !profile->command.count))
        return NULL;

    char *name = text_for_shell(region, 1);
    char *program = text_for_shell(profile->command.items, profile->command.count);
    /* Without -s, a hot function would print a table for each of its calls. */
    char *command = profile->attached_pid
                        ? text_format("fnstat -r %s -p %d", name, profile->attached_pid)
                        : text_format("fnstat -r %s -s -- %s", name, program);
    free(program);
    free(name);
    return command;
}
