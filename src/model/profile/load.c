/* Opens a profile's directory, or says what is wrong with it. */
#include "format.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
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

static bool read_totals(const char *path, json_t *head, struct gzip_totals *totals,
                        struct error *err)
{
    json_int_t version = json_integer_value(json_object_get(head, "fnstat_profile"));
    const char *release = json_string_value(json_object_get(head, "fnstat_version"));
    json_int_t packed = 0, unpacked = 0, crc32 = 0;

    if (version < 1)
        return refuse_foreign(path, err);
    if (version > FORMAT_VERSION)
        return error_set(err,
                         "the profile %s is newer than this fnstat: it has format %lld, from "
                         "fnstat %.40s, and " FNSTAT_VERSION
                         " reads up to format %d; upgrade fnstat",
                         path, version, release ? release : "(unknown)", FORMAT_VERSION);
    if (json_unpack(head, "{s:{s:I, s:I, s:I}}", "data", "bytes", &packed, "unpacked_bytes",
                    &unpacked, "crc32", &crc32) != 0 ||
        packed < 0 || unpacked < 0 || crc32 != (uint32_t)crc32)
        return error_set(err,
                         "the profile %s is damaged: " PROFILE_HEAD_FILE
                         " does not give the data's sizes and checksum",
                         path);
    *totals = (struct gzip_totals){(uint64_t)packed, (uint64_t)unpacked, (uint32_t)crc32};
    return sizes_check(totals, err) ||
           error_set(err, "will not load the profile %s: %s", path, err->text);
}

static bool read_head(const char *path, struct gzip_totals *totals, struct error *err)
{
    uint64_t size = 0;
    FILE *file = open_file(path, PROFILE_HEAD_FILE, &size, err);
    json_error_t problem;

    if (!file)
        return explain_no_head(path, err);

    json_t *head = size <= LONGEST_HEAD ? json_loadf(file, 0, &problem) : NULL;
    bool ok = head && read_totals(path, head, totals, err);
    if (size > LONGEST_HEAD)
        refuse_foreign(path, err);
    else if (!head && json_error_code(&problem) == json_error_premature_end_of_input)
        error_set(err, "the profile %s is truncated: " PROFILE_HEAD_FILE " ends early", path);
    else if (!head)
        error_set(err, "the profile %s is damaged: " PROFILE_HEAD_FILE " is not JSON (line %d: %s)",
                  path, problem.line, problem.text);
    json_decref(head);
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
