#include "linux/tracee/launch.h"
#include "linux/proc.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool cannot_run(struct error *err, const char *name)
{
    error_from_errno(err, "cannot run %s", name);
    err->status = err->number == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    return false;
}

static bool is_runnable(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return false;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EACCES;
        return false;
    }
    return eaccess(path, X_OK) == 0;
}

static bool find_command(const char *name, char **found, struct error *err)
{
    const char *folders = getenv("PATH");
    bool was_refused = false;

    if (strchr(name, '/')) {
        *found = text_copy(name);
        return is_runnable(name) || cannot_run(err, name);
    }
    for (const char *at = folders ? folders : "/bin:/usr/bin"; at && *name;) {
        int length = (int)strcspn(at, ":");
        char *path = length ? text_format("%.*s/%s", length, at, name) : text_format("./%s", name);
        if (is_runnable(path)) {
            *found = path;
            return true;
        }
        was_refused |= errno == EACCES && access(path, F_OK) == 0;
        free(path);
        at = at[length] ? at + length + 1 : NULL;
    }
    errno = EACCES;
    if (was_refused)
        return cannot_run(err, name);
    error_set(err, "cannot run %s: it is not on the PATH", name);
    if (is_runnable(name))
        error_append(err, "; did you mean ./%s?", name);
    err->status = STATUS_NOT_FOUND;
    return false;
}

static const struct passwd *find_user(const char *name, struct error *err)
{
    const struct passwd *user = getpwnam(name);
    char *end = NULL;
    unsigned long id = strtoul(name, &end, 10);

    if (!user && end != name && !*end && id == (uid_t)id)
        user = getpwuid((uid_t)id);
    if (!user) {
        error_set(err, "there is no user named %s", name);
    } else if (geteuid() != 0 && user->pw_uid != geteuid()) {
        error_set(err, "only root can run a command as %s; run fnstat with sudo", name);
        user = NULL;
    }
    return user;
}

static bool become(const struct passwd *user, struct error *err)
{
    if (geteuid() != 0)
        return true;
    if (initgroups(user->pw_name, user->pw_gid) != 0 || setgid(user->pw_gid) != 0 ||
        setuid(user->pw_uid) != 0 || setenv("HOME", user->pw_dir, 1) != 0 ||
        setenv("USER", user->pw_name, 1) != 0 || setenv("LOGNAME", user->pw_name, 1) != 0)
        return error_from_errno(err, "cannot become user %s", user->pw_name);
    return true;
}

static bool is_binary(const char *path)
{
    char start[80] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof start);

    if (fd >= 0)
        close(fd);
    return size < 0 || memchr(start, '\0', (size_t)size) || memcmp(start, ELFMAG, SELFMAG) == 0;
}

/* Returns only on failure. A text file with no #! line is a shell script, as for execvp. */
static void execute(const char *path, char *const *command, struct error *err)
{
    execv(path, command);

    int cause = errno;
    if (cause == ENOEXEC && !is_binary(path))
        execvp(path, command);
    errno = cause;
    cannot_run(err, command[0]);
    if (cause == ENOENT)
        error_append(err, " (its interpreter or dynamic loader is missing)");
}

bool launch_start(struct launch *launch, char *const *command, const char *user_name,
                  void (*prepare)(void), struct error *err)
{
    const struct passwd *user = user_name ? find_user(user_name, err) : NULL;
    int go[2];

    *launch = (struct launch){0};
    if ((user_name && !user) || !find_command(command[0], &launch->path, err))
        return false;
    launch->failure = proc_share_with_children(sizeof *launch->failure);
    if (!launch->failure || pipe2(go, O_CLOEXEC) != 0)
        return error_from_errno(err, "cannot start %s", command[0]);
    launch->go_fd = go[1];

    pid_t pid = fork();
    if (pid == 0) {
        close(go[1]);
        prepare();
        if (TEMP_FAILURE_RETRY(read(go[0], &(char){0}, 1)) != 1)
            _exit(STATUS_FAILED);
        if (!user || become(user, launch->failure))
            execute(launch->path, command, launch->failure);
        _exit(launch->failure->status);
    }
    if (pid < 0)
        error_from_errno(err, "cannot start %s", command[0]);
    else
        launch->pid = pid;
    close(go[0]);
    return pid > 0;
}

bool launch_go(struct launch *launch, struct error *err)
{
    return TEMP_FAILURE_RETRY(write(launch->go_fd, "", 1)) == 1 ||
           error_from_errno(err, "cannot start %s", launch->path);
}

bool launch_failed(struct launch *launch, struct error *err)
{
    if (!launch->failure || !launch->failure->status)
        return false;
    *err = *launch->failure;
    return true;
}

void launch_close(struct launch *launch)
{
    if (launch->go_fd) /* a pipe's second end is never 0 */
        close(launch->go_fd);
    if (launch->failure)
        (void)munmap(launch->failure, sizeof *launch->failure);
    free(launch->path);
    *launch = (struct launch){0};
}
