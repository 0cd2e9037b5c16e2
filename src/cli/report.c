#include "base.h"
#include "commands.h"

int report_command(int argc, char **argv)
{
    struct error err;

    (void)argc;
    error_set(&err, "'%s' is reserved; to measure a program of that name, use fnstat -- %s",
              argv[0], argv[0]);
    return say_failure(&err);
}
