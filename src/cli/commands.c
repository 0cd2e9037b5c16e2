#include "commands.h"

#include <string.h>

static const struct subcommand subcommands[] = {
    {"regions", regions_command}, {"doctor", doctor_command}, {"run", run_command},
    {"attach", attach_command},   {"report", report_command}, {"cycle", cycle_command},
    {"diff", diff_command},
};

const struct subcommand *subcommand_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        if (strcmp(name, subcommands[i].name) == 0)
            return &subcommands[i];
    return NULL;
}
