/* Opens a profile's directory, or says what is wrong with it. */
#include "base/json_reader.h"
#include "file_format.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_HEAD = 8 << 20 };

static FILE *open_file(const char *directory, const char *name, uint64_t *size, struct error *err)
{
    char *path = text_format("%s/%s", directory, name);
    int fd = file_open_regular(path);
    struct stat status = {0};
    FILE *file = fd >= 0 && fstat(fd, &status) == 0 ? fdopen(fd, "r") : NULL;

    if (!file && (errno == EISDIR || errno == ENXIO))
        error_set(err, "cannot read %s: it is not a regular file", path);
    else if (!file)
        error_from_errno(err, "cannot read %s", path);
    if (!file && fd >= 0)
        close(fd);
    *size = (uint64_t)status.st_size;
    free(path);
    return file;
}

static bool explain_no_head(const char *path, struct error *err)
{
    char *data = text_format("%s/%s", path, PROFILE_DATA_FILE);

    if (err->number == ENOTDIR)
        error_set(err, "%s is not a directory; name the one that fnstat run wrote", path);
    else if (err->number == ENOENT && access(path, F_OK) != 0)
        error_from_errno(err, "cannot read the profile %s", path);
    else if (err->number == ENOENT && access(data, F_OK) == 0)
        error_set(err, "the profile %s is incomplete: it has no " PROFILE_HEAD_FILE, path);
    else if (err->number == ENOENT)
        error_set(err,
                  "%s is not a profile: it has no " PROFILE_HEAD_FILE
                  "; name a directory that fnstat run wrote",
                  path);
    free(data);
    return false;
}

static bool refuse_foreign(const char *path, struct error *err)
{
    return error_set(err, "%s is not a profile: fnstat did not write its " PROFILE_HEAD_FILE, path);
}

/* What loading needs of the head. A number that is missing, or is not whole, is UINT64_MAX. */
struct head {
    uint64_t version, packed_bytes, unpacked_bytes, crc32;
    char release[41];
};

static uint64_t get_number(struct json_reader *json)
{
    const char *text = json_get_text(json);
    uint64_t number;

    return text && parse_whole_number(text, &number) ? number : UINT64_MAX;
}

static void read_data_member(struct json_reader *json, const char *key, void *context)
{
    struct head *head = context;

    if (strcmp(key, "bytes") == 0)
        head->packed_bytes = get_number(json);
    else if (strcmp(key, "unpacked_bytes") == 0)
        head->unpacked_bytes = get_number(json);
    else if (strcmp(key, "crc32") == 0)
        head->crc32 = get_number(json);
}

static void read_head_member(struct json_reader *json, const char *key, void *context)
{
    struct head *head = context;
    const char *release = strcmp(key, "fnstat_version") == 0 ? json_get_text(json) : NULL;

    if (release)
        (void)snprintf(head->release, sizeof head->release, "%s", release);
    else if (strcmp(key, "fnstat_profile") == 0)
        head->version = get_number(json);
    else if (strcmp(key, "data") == 0)
        json_enter(json, '{', read_data_member, NULL);
}

static bool parse_head(const char *path, const char *text, struct gzip_totals *totals,
                       struct error *err)
{
    struct head head = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, "(unknown)"};
    struct json_outcome outcome;
    bool is_read = json_read(text, read_head_member, &head, &outcome);

    if (outcome.is_cut_short)
        return error_set(err, "the profile %s is truncated: " PROFILE_HEAD_FILE " ends early",
                         path);
    /* A later format may give a key another type, so its version is the better explanation. */
    if (head.version > FORMAT_VERSION && head.version != UINT64_MAX)
        return error_set(err,
                         "the profile %s is newer than this fnstat: it has format %" PRIu64
                         ", from fnstat %s, and " FNSTAT_VERSION
                         " reads up to format %d; upgrade fnstat",
                         path, head.version, head.release, FORMAT_VERSION);
    if (!is_read)
        return error_set(
            err, "the profile %s is damaged: " PROFILE_HEAD_FILE " is not JSON (line %zu: %s)",
            path, json_line_at(text, outcome.end), outcome.problem.text);
    if (head.version < 1 || head.version == UINT64_MAX)
        return refuse_foreign(path, err);
    if (head.packed_bytes > INT64_MAX || head.unpacked_bytes > INT64_MAX || head.crc32 > UINT32_MAX)
        return error_set(err,
                         "the profile %s is damaged: " PROFILE_HEAD_FILE
                         " does not give the data's sizes and checksum",
                         path);
    *totals = (struct gzip_totals){head.packed_bytes, head.unpacked_bytes, (uint32_t)head.crc32};
    return sizes_check(totals, err) ||
           error_set(err, "will not load the profile %s: %s", path, err->text);
}

static bool read_head(const char *path, struct gzip_totals *totals, struct error *err)
{
    uint64_t size = 0;
    FILE *file = open_file(path, PROFILE_HEAD_FILE, &size, err);

    if (!file)
        return explain_no_head(path, err);

    char *text = size <= LONGEST_HEAD ? must_alloc(size + 1, 1) : NULL;
    bool ok = !text ? refuse_foreign(path, err)
              : fread(text, 1, size, file) < size && ferror(file)
                  ? error_from_errno(err, "cannot read %s/" PROFILE_HEAD_FILE, path)
                  : parse_head(path, text, totals, err);
    free(text);
    fclose(file);
    return ok;
}

static bool unpack_data(const char *path, const struct gzip_totals *totals, uint8_t *unpacked,
                        struct error *err)
{
    uint64_t size = 0;
    FILE *file = open_file(path, PROFILE_DATA_FILE, &size, err);

    if (!file && err->number == ENOENT)
        return error_set(err, "the profile %s is incomplete: it has no " PROFILE_DATA_FILE, path);
    if (!file)
        return false;

    bool ok = size == totals->packed_bytes && gzip_read(file, totals, unpacked);
    if (size < totals->packed_bytes)
        error_set(err,
                  "the profile %s is truncated: " PROFILE_DATA_FILE " has %" PRIu64
                  " of its %" PRIu64 " bytes",
                  path, size, totals->packed_bytes);
    else if (!ok && ferror(file))
        error_from_errno(err, "cannot read %s/" PROFILE_DATA_FILE, path);
    else if (!ok)
        error_set(err,
                  "the profile %s is damaged: " PROFILE_DATA_FILE " does not match its checksum",
                  path);
    fclose(file);
    return ok;
}

bool profile_load(const char *path, struct profile *profile, struct error *err)
{
    struct gzip_totals totals = {0};

    if (!*path)
        return error_set(err, "the name of the profile is empty");
    if (!read_head(path, &totals, err))
        return false;

    uint8_t *unpacked = must_alloc(totals.unpacked_bytes, 1);
    bool ok = unpack_data(path, &totals, unpacked, err);
    if (ok &&
        !columns_read(unpacked, totals.unpacked_bytes, sizes_allow_memory(&totals), profile, err))
        ok = err->number == E2BIG
                 ? error_set(err, "will not load the profile %s: %s", path, err->text)
                 : error_set(err, "the profile %s is damaged: %s", path, err->text);
    free(unpacked);
    return ok;
}
