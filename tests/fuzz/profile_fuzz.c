/* Any bytes as a profile's unpacked columns, which is what lies behind the checksum, and as its
 * head. Whatever loads goes through every export, and must load again once saved. */
#include "model/profile/file_format.h"
#include "output/export.h"
#include "output/html.h"
#include "output/profile_summary.h"

#include <stdlib.h>
#include <unistd.h>

enum { MOST_MEMORY = 64 << 20, COLUMNS = 80 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char folder[] = "/tmp/fnstat-fuzz-XXXXXX";
static char *head_path;
static FILE *nowhere;

static void clean_up(void)
{
    (void)unlink(head_path);
    (void)rmdir(folder);
}

static void set_up(void)
{
    nowhere = fopen("/dev/null", "we");
    if (!nowhere || !mkdtemp(folder))
        abort();
    head_path = text_format("%s/%s", folder, PROFILE_HEAD_FILE);
    if (atexit(clean_up) != 0)
        abort();
}

static void try_as_head(const uint8_t *data, size_t size)
{
    struct profile profile = {0};
    struct error err = {0};
    FILE *head = fopen(head_path, "we");

    if (!head || fwrite(data, 1, size, head) != size || fclose(head) != 0)
        abort();
    if (profile_load(folder, &profile, &err) || !err.text[0])
        abort(); /* it has no data */
    profile_free(&profile);
}

static void save_and_load(const struct profile *profile)
{
    char *packed = NULL;
    size_t size = 0;
    FILE *out = text_stream(&packed, &size);
    struct gzip *gzip = gzip_new(out);

    columns_write(profile, gzip);
    struct gzip_totals totals = gzip_finish(gzip);
    text_stream_close(out);

    FILE *in = fmemopen(packed, size, "r");
    uint8_t *unpacked = must_alloc(totals.unpacked_bytes, 1);
    struct profile again = {0};
    struct error err;
    if (!in || !gzip_read(in, &totals, unpacked) ||
        !columns_read(unpacked, totals.unpacked_bytes, UINT64_MAX, &again, &err))
        abort();
    fclose(in);
    profile_free(&again);
    free(unpacked);
    free(packed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct profile profile = {0};
    struct error err = {0};

    if (!nowhere)
        set_up();
    if (size > 0 && *data == '{')
        try_as_head(data, size);
    if (columns_read(data, size, MOST_MEMORY, &profile, &err)) {
        for (size_t i = 0; export_format_at(i); i++)
            export_format_at(i)->write(&profile, nowhere);
        profile_summary_write(&profile, NULL, COLUMNS, nowhere);
        html_write_profile(&profile, nowhere);
        save_and_load(&profile);
    } else if (!err.text[0]) {
        abort();
    }
    profile_free(&profile);
    return 0;
}
