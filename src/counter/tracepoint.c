/* Tracepoints, whose numbers are in tracefs at events/SUBSYSTEM/EVENT/id. */
#include "event.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Only a mount that is there already: a look into debugfs would make the kernel add one. */
static char *find_mount(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char *path = NULL;

    if (!mounts)
        return NULL;
    for (struct mntent *mount; !path && (mount = getmntent(mounts));)
        if (strcmp(mount->mnt_type, "tracefs") == 0)
            path = text_copy(mount->mnt_dir);
    endmntent(mounts);
    return path;
}

/* A mount that is attached nowhere: no other process sees it, and it goes with its descriptor. */
static int mount_detached(void)
{
    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    int root = -1;

    if (context < 0)
        return -1;
    if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    int cause = errno;
    close(context);
    errno = cause;
    return root;
}

static void explain_no_mount(struct error *err)
{
    if (errno == ENODEV)
        error_set(err, "this kernel has no tracefs; use one built with CONFIG_EVENT_TRACING");
    else if (geteuid() != 0)
        error_set(err, "tracefs is not mounted, and only root can read tracepoints without it; "
                       "use sudo");
    else
        error_set(err,
                  "tracefs is not mounted and cannot be (%s); run `mount -t tracefs nodev "
                  "/sys/kernel/tracing` on the host, and give a container that folder",
                  strerror(errno));
}

static void explain_unreadable(struct error *err)
{
    error_from_errno(err, "cannot read the tracepoints in tracefs");
    error_append(err, "; use sudo");
}

/* The events folder. It stays open, since undoing a mount takes the kernel milliseconds. */
static int events_folder(struct error *err)
{
    static int events = -1;

    if (events >= 0)
        return events;
    char *path = find_mount();
    int root = path ? open(path, O_PATH | O_CLOEXEC) : mount_detached();
    if (root >= 0)
        events = openat(root, "events", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (root < 0 && !path)
        explain_no_mount(err);
    else if (events < 0)
        explain_unreadable(err);
    if (root >= 0)
        close(root);
    free(path);
    return events;
}

static bool read_id(int events, const char *path, __u64 *id)
{
    char text[32] = "";
    int fd = openat(events, path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;
    ssize_t got = read(fd, text, sizeof text - 1);
    close(fd);
    *id = strtoull(text, NULL, 10);
    return got > 0;
}

enum lookup tracepoint_lookup(const char *name, struct perf_event_attr *attr, struct error *err)
{
    const char *colon = strchr(name, ':');

    if (!colon || colon == name || !colon[1] || strchr(colon + 1, ':') || strpbrk(name, "/."))
        return LOOKUP_UNKNOWN;
    if (isupper((unsigned char)name[0])) /* a vendor's name, so tracefs is not to blame */
        return LOOKUP_UNKNOWN;
    int events = events_folder(err);
    if (events < 0)
        return LOOKUP_UNAVAILABLE;

    char *path = text_format("%.*s/%s/id", (int)(colon - name), name, colon + 1);
    enum lookup found = read_id(events, path, &attr->config) ? LOOKUP_FOUND : LOOKUP_UNKNOWN;
    if (found == LOOKUP_UNKNOWN && errno == EACCES) {
        explain_unreadable(err);
        found = LOOKUP_UNAVAILABLE;
    }
    attr->type = PERF_TYPE_TRACEPOINT;
    free(path);
    return found;
}

/* Beside the folders of subsystems and events lie a few control files. */
static bool is_control_file(const char *name)
{
    return strcmp(name, "enable") == 0 || strcmp(name, "filter") == 0;
}

bool tracepoint_names(struct name_list *names, struct error *err)
{
    struct name_list subsystems = {0};
    int events = events_folder(err);

    if (events < 0)
        return false;
    if (!name_list_add_folder(&subsystems, events, ".")) {
        explain_unreadable(err);
        return false;
    }
    array_each (subsystem, &subsystems) {
        struct name_list points = {0};
        /* ftrace's entries are the tracer's own record formats. */
        if (strcmp(*subsystem, "ftrace") == 0 || !name_list_add_folder(&points, events, *subsystem))
            continue;
        array_each (point, &points)
            if (!is_control_file(*point))
                name_list_add(names, text_format("%s:%s", *subsystem, *point));
        name_list_free(&points);
    }
    name_list_free(&subsystems);
    return true;
}
