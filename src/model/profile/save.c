/* A profile's directory, and the files in it. */
#include "base/json.h"
#include "file_format.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_RUNS_IN_A_SECOND = 1000 };

static struct output *open_file(const struct folder *directory, const char *name, struct error *err)
{
    char *path = text_format("%s/%s", folder_path(directory), name);
    struct output *output = output_open(path, err);

    free(path);
    return output;
}

static struct folder *claim_by_time(struct error *err)
{
    time_t now = time(NULL);
    struct tm local;
    char first[64];

    if (!localtime_r(&now, &local) ||
        !strftime(first, sizeof first, ".fnstat/run_%Y%m%d_%H%M%S", &local)) {
        error_set(err, "cannot name a directory for the time; name one with -o");
        return NULL;
    }

    struct folder *directory = folder_claim(first, err);
    for (int copy = 2; !directory && err->number == ENOTEMPTY && copy <= MOST_RUNS_IN_A_SECOND;
         copy++) {
        char *path = text_format("%s_%d", first, copy);
        directory = folder_claim(path, err);
        free(path);
    }
    return directory;
}

struct folder *profile_directory_new(const char *path, struct error *err)
{
    struct folder *directory = path ? folder_claim(path, err) : claim_by_time(err);
    /* That it cannot be written is better known before the run than after. */
    struct output *trial = directory ? open_file(directory, PROFILE_HEAD_FILE, err) : NULL;

    if (trial) {
        output_close(trial);
        return directory;
    }
    if (!path && err->number)
        error_append(err, "; choose another with -o DIR");
    folder_release(directory);
    return NULL;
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

bool profile_save(const struct profile *profile, struct folder *directory, struct error *err)
{
    struct output *data = NULL, *head = NULL;
    struct error flaw;
    bool ok = folder_restore(directory, err);

    if (ok)
        data = open_file(directory, PROFILE_DATA_FILE, err);
    if (data)
        head = open_file(directory, PROFILE_HEAD_FILE, err);
    if (head) {
        struct gzip *gzip = gzip_new(output_stream(data));
        columns_write(profile, gzip);

        struct gzip_totals totals = gzip_finish(gzip);
        write_head(profile, &totals, output_stream(head));
        if (!profile_check(profile, &flaw) || !sizes_check(&totals, &flaw))
            say_note("fnstat report will refuse %s: %s", folder_path(directory), flaw.text);
    }
    /* The head comes last, so a directory that has one is whole. */
    ok = head && output_flush(head, err) && output_commit(data, err) && output_commit(head, err);
    output_close(head);
    output_close(data);
    return ok;
}
