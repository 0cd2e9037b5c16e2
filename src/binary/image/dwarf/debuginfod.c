/* Fetching debug data from the servers that the user named. elfutils' client brings libcurl and
 * thirty other libraries with it, so it is loaded only when it will be used. */
#include "binary/image/internal.h"

#include <dlfcn.h>
#include <unistd.h>

#define CLIENT_LIBRARY "libdebuginfod.so.1"

struct client;

struct client_calls {
    struct client *(*begin)(void);
    void (*end)(struct client *client);
    void (*set_progress)(struct client *client, int (*report)(struct client *, long, long));
    int (*find)(struct client *client, const char *build_id, int size, char **path);
};

static struct progress download;

static int report_download(struct client *client, long done, long total)
{
    (void)client;
    progress_step(&download, (size_t)done, total > 0 ? (size_t)total : 0);
    return 0;
}

static bool load_client(struct client_calls *calls)
{
    static void *library; /* never closed: libcurl cannot be unloaded safely */

    if (!library)
        library = dlopen(CLIENT_LIBRARY, RTLD_LAZY);
    if (!library)
        return false;
    calls->begin = dlsym(library, "debuginfod_begin");
    calls->end = dlsym(library, "debuginfod_end");
    calls->set_progress = dlsym(library, "debuginfod_set_progressfn");
    calls->find = dlsym(library, "debuginfod_find_debuginfo");
    return calls->begin && calls->end && calls->set_progress && calls->find;
}

static struct elf_file *accept_download(const char *path, const char *build_id)
{
    struct error err;
    struct elf_file *file = elf_file_open(path, &err);

    if (file && file->build_id && strcmp(file->build_id, build_id) == 0) {
        say_verbose("debug data from debuginfod: %s", path);
        return file;
    }
    say_note("ignoring %s from debuginfod: %s", path, file ? "it has another build ID" : err.text);
    elf_file_close(file);
    return NULL;
}

struct elf_file *debuginfod_fetch(const char *build_id, const char *for_path)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    struct client_calls calls;

    if (!servers || !*servers)
        return NULL;

    struct client *client = load_client(&calls) ? calls.begin() : NULL;
    if (!client) {
        say_note("DEBUGINFOD_URLS is set, but " CLIENT_LIBRARY " cannot be used; install "
                 "libdebuginfod1");
        return NULL;
    }

    char *cached = NULL;
    download = progress_start("fetching debug data for", for_path);
    calls.set_progress(client, report_download);
    int fd = calls.find(client, build_id, 0, &cached); /* a size of 0 means hex */
    progress_end(&download);
    calls.end(client);
    if (fd < 0) {
        say_verbose("debuginfod has nothing for %s: %s", for_path, strerror(-fd));
        return NULL;
    }

    /* The client's descriptor would pass to the target; ours does not. */
    struct elf_file *file = accept_download(cached, build_id);
    (void)close(fd);
    free(cached);
    return file;
}
