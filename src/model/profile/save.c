/* A profile's directory, and the files in it. */
#include "base/json.h"
#include "file_format.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_RUNS_IN_A_SECOND = 1000 };

struct profile_directory {
    char *path;
    struct folder *folder;
};

static struct output *open_file(const struct profile_directory *directory, const char *name,
                                struct error *err)
{
    char *path = text_format("%s/%s", directory->path, name);
    struct output *output = output_open(path, err);

    free(path);
    return output;
}

static bool claim_named(struct profile_directory *directory, const char *path, struct error *err)
{
    size_t length = strlen(path);

    while (length > 1 && path[length - 1] == '/')
        length--;
    free(directory->path);
    directory->path = text_format("%.*s", (int)length, path);
    directory->folder = folder_claim(directory->path, err);
    return directory->folder != NULL;
}

static bool claim_by_time(struct profile_directory *directory, struct error *err)
{
    time_t now = time(NULL);
    struct tm local;
    char first[64];

    if (!localtime_r(&now, &local) ||
        !strftime(first, sizeof first, ".fnstat/run_%Y%m%d_%H%M%S", &local))
        return error_set(err, "cannot name a directory for the time; name one with -o");

    bool ok = claim_named(directory, first, err);
    for (int copy = 2; !ok && err->number == ENOTEMPTY && copy <= MOST_RUNS_IN_A_SECOND; copy++) {
        char *path = text_format("%s_%d", first, copy);
        ok = claim_named(directory, path, err);
        free(path);
    }
    return ok;
}

struct profile_directory *profile_directory_new(const char *path, struct error *err)
{
    struct profile_directory *directory = must_alloc(1, sizeof *directory);

    if (path ? claim_named(directory, path, err) : claim_by_time(directory, err)) {
        /* That it cannot be written is better known before the run than after. */
        struct output *trial = open_file(directory, PROFILE_HEAD_FILE, err);
        if (trial) {
            output_close(trial);
            return directory;
        }
    }
    if (!path && err->number)
        error_append(err, "; choose another with -o DIR");
    profile_directory_close(directory);
    return NULL;
}

const char *profile_directory_path(const struct profile_directory *directory)
{
    return directory->path;
}

void profile_directory_close(struct profile_directory *directory)
{
    if (!directory)
        return;
    folder_release(directory->folder);
    free(directory->path);
    free(directory);
}

static struct gzip_totals write_data(const struct profile *profile, FILE *out)
{
    struct gzip *gzip = gzip_new(out);

    columns_write(profile, gzip);
    return gzip_finish(gzip);
}

static void write_head(const struct profile *profile, const struct gzip_totals *data, FILE *out)
{
    struct json json = {.out = out};

    json_open(&json, NULL, '{', JSON_LINES);
    json_put_number(&json, "fnstat_profile", FORMAT_VERSION);
    json_put_text(&json, "fnstat_version", FNSTAT_VERSION);
    json_open(&json, "data", '{', JSON_ONE_LINE);
    json_put_number(&json, "bytes", data->packed_bytes);
    json_put_number(&json, "unpacked_bytes", data->unpacked_bytes);
    json_put_number(&json, "crc32", data->crc32);
    json_close(&json, '}');
    json_put_text(&json, "program", profile->command.count ? profile->command.items[0] : NULL);
    json_put_number(&json, "samples", profile->samples.count);
    json_close(&json, '}');
}

bool profile_save(const struct profile *profile, struct profile_directory *directory,
                  struct error *err)
{
    struct output *data = NULL, *head = NULL;
    struct error flaw;
    bool ok = folder_restore(directory->folder, err);

    if (ok)
        data = open_file(directory, PROFILE_DATA_FILE, err);
    if (data)
        head = open_file(directory, PROFILE_HEAD_FILE, err);
    if (head) {
        struct gzip_totals totals = write_data(profile, output_stream(data));
        write_head(profile, &totals, output_stream(head));
        if (!profile_check(profile, &flaw) || !sizes_check(&totals, &flaw))
            say_note("fnstat report will refuse %s: %s", directory->path, flaw.text);
    }
    /* The head comes last, so a directory that has one is whole. */
    ok = head && output_flush(head, err) && output_commit(data, err) && output_commit(head, err);
    output_close(head);
    output_close(data);
    return ok;
}
