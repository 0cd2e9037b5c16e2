#include "destination.h"

#include "model/profile.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* The spare lines are for borders, notes and the prompt. */
enum { FEWEST_ROWS = 20, SPARE_LINES = 10 };

static bool is_standard(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

/* A file, or the directory and the name that a new one will have. */
struct identity {
    struct stat file;
    const char *new_name;
};

static bool identify(const char *path, struct identity *identity)
{
    identity->new_name = "";
    if (is_standard(path))
        return fstat(STDOUT_FILENO, &identity->file) == 0;
    if (stat(path, &identity->file) == 0)
        return true;

    identity->new_name = text_file_name(path);
    char *directory = text_format("%.*s.", (int)(identity->new_name - path), path);
    bool exists = stat(directory, &identity->file) == 0;
    free(directory);
    return exists;
}

bool destinations_collide(const char *a, const char *b)
{
    struct identity one, other;

    if (is_standard(a) && is_standard(b))
        return true;
    return identify(a, &one) && identify(b, &other) && !S_ISCHR(one.file.st_mode) &&
           one.file.st_dev == other.file.st_dev && one.file.st_ino == other.file.st_ino &&
           strcmp(one.new_name, other.new_name) == 0;
}

bool destination_is_in_profile(const char *path, const char *directory)
{
    char *head = text_format("%s/" PROFILE_HEAD_FILE, directory);
    char *data = text_format("%s/" PROFILE_DATA_FILE, directory);
    bool collides = destinations_collide(path, head) || destinations_collide(path, data);

    free(head);
    free(data);
    return collides;
}

int finish_printing(int status)
{
    struct error err;

    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    error_from_errno(&err, "cannot write to standard output");
    return say_failure(&err);
}

size_t destination_most_rows(const char *path)
{
    struct winsize window;

    if (!is_standard(path) || ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0)
        return 0;
    return (size_t)MAX(window.ws_row - SPARE_LINES, FEWEST_ROWS);
}
