/* Tracepoints, whose numbers are in tracefs at events/SUBSYSTEM/EVENT/id. */
#include "linux/perf/event.h"
#include "linux/perf/sampling.h"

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

static void explain_unreadable(struct error *err)
{
    error_from_errno(err, "cannot read the tracepoints in tracefs");
    if (err->number == EMFILE)
        error_append(err, "; raise the limit with `ulimit -n`");
    else if (err->number != ENFILE)
        error_append(err, "; use sudo");
}

static void explain_no_mount(struct error *err)
{
    if (errno == ENODEV)
        error_set(err, "this kernel has no tracefs; use one built with CONFIG_EVENT_TRACING");
    else if (errno == EMFILE || errno == ENFILE)
        explain_unreadable(err);
    else if (geteuid() != 0)
        error_set(err, "tracefs is not mounted, and only root can read tracepoints without it; "
                       "use sudo");
    else
        error_set(err,
                  "tracefs is not mounted and cannot be (%s); run `mount -t tracefs nodev "
                  "/sys/kernel/tracing` on the host, and give a container that folder",
                  strerror(errno));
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

/* One of the files of the tracepoint SUBSYSTEM:EVENT. NULL on failure, with errno set. */
static char *read_file(int events, const char *name, const char *file)
{
    int length = (int)strcspn(name, ":");

    return file_read_text("/proc/self/fd/%d/%.*s/%s/%s", events, length, name, name + length + 1,
                          file);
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

    char *id = read_file(events, name, "id");
    enum lookup found = id ? LOOKUP_FOUND : LOOKUP_UNKNOWN;
    if (!id && (errno == EACCES || errno == EMFILE || errno == ENFILE)) {
        explain_unreadable(err);
        found = LOOKUP_UNAVAILABLE;
    }
    attr->type = PERF_TYPE_TRACEPOINT;
    attr->config = id ? strtoull(id, NULL, 10) : 0;
    free(id);
    return found;
}

/* A field's line is like "field:char prev_comm[16];  offset:8;  size:16;  signed:0;". */
static bool find_field(const char *format, struct trace_field *field)
{
    static const char *const endings[] = {";", "["};

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char *declared = text_format(" %s%s", field->name, endings[i]);
        const char *line = strstr(format, declared);
        const char *place = line ? strstr(line, "offset:") : NULL;
        free(declared);
        if (place)
            return sscanf(place, "offset:%u; size:%u;", &field->offset, &field->size) == 2;
    }
    return false;
}

bool counter_trace_event(const char *name, struct perf_event_attr *attr, struct trace_field *fields,
                         size_t field_count, struct error *err)
{
    *attr = (struct perf_event_attr){.sample_period = 1};
    enum lookup found = tracepoint_lookup(name, attr, err);
    if (found == LOOKUP_UNKNOWN)
        error_set(err, "this kernel has no tracepoint %s", name);
    if (found != LOOKUP_FOUND)
        return false;

    char *format = read_file(events_folder(err), name, "format");
    bool ok = format != NULL;
    if (!ok)
        explain_unreadable(err);
    for (size_t i = 0; ok && i < field_count; i++)
        ok = find_field(format, &fields[i]) ||
             error_set(err, "this kernel's %s has no field %s", name, fields[i].name);
    free(format);
    return ok;
}

/* Beside the folders of subsystems and events lie a few control files. */
static bool is_control_file(const char *name)
{
    return strcmp(name, "enable") == 0 || strcmp(name, "filter") == 0;
}

bool tracepoint_names(text_list *names, struct error *err)
{
    text_list subsystems = {0};
    int events = events_folder(err);

    if (events < 0)
        return false;
    if (!file_list_folder(events, ".", &subsystems)) {
        explain_unreadable(err);
        return false;
    }
    array_each (subsystem, &subsystems) {
        text_list points = {0};
        /* ftrace's entries are the tracer's own record formats. */
        if (strcmp(*subsystem, "ftrace") == 0 || !file_list_folder(events, *subsystem, &points))
            continue;
        array_each (point, &points)
            if (!is_control_file(*point))
                array_push(names, text_format("%s:%s", *subsystem, *point));
        text_list_free(&points);
    }
    text_list_free(&subsystems);
    return true;
}
