/* The command that takes a user from a hot function to its exact counts. */
#include "output/wording.h"

#include <stdlib.h>

char *measure_command_beginning(const struct profile *profile, uint32_t function)
{
    char *words[] = {"fnstat", "-r", profile->functions.items[function].region};

    if (!words[2] || (!profile->attached_pid && !profile->command.count))
        return NULL;
    return text_for_shell(words, COUNT_OF(words));
}

char *measure_command_ending(const struct profile *profile)
{
    char *program = text_for_shell(profile->command.items, profile->command.count);
    /* Without -s, a hot function would print a table for each of its calls. */
    char *ending = profile->attached_pid ? text_format(" -p %d", profile->attached_pid)
                                         : text_format(" -s -- %s", program);

    free(program);
    return ending;
}
