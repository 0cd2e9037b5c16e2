/* fnstat: perf stat for one function. This file picks the command. */
#include "commands.h"
#include "linux/supervisor.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* A file that we open must not become a standard stream that was closed, and take our messages.
 * The stand-ins cannot be written, and the program still finds those streams closed. */
static bool hold_standard_descriptors(struct error *err)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_PATH | O_CLOEXEC) != fd)
            return error_from_errno(err, "cannot open /dev/null for the closed descriptor %d", fd);
    return true;
}

int main(int argc, char **argv)
{
    struct error err;

    if (!hold_standard_descriptors(&err))
        return say_failure(&err);

    supervisor_copy_arguments(argc, argv);

    bool as_perforator = argc > 0 && strcmp(text_file_name(argv[0]), "perforator") == 0;
    const struct subcommand *subcommand =
        argc > 1 && !as_perforator ? subcommand_find(argv[1]) : NULL;
    return supervisor_finish(subcommand ? subcommand->run(argc - 1, argv + 1)
                                        : count_command(argc, argv, as_perforator));
}
