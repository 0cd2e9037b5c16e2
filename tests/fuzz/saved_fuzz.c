/* Any bytes are either read or refused with a message. What is read compares with itself and
 * is no regression, and the JSON of that is JSON. */
#include "compare/comparison.h"
#include "compare/readers.h"
#include "output/comparison.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_output(const struct comparison *comparison, enum comparison_format format)
{
    char *text;
    size_t size;
    FILE *out = text_stream(&text, &size);

    comparison_write(comparison, format, out);
    text_stream_close(out);

    json_t *json = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
    if (strchr(text, '\033') || (format == COMPARISON_JSON && !json))
        abort();
    json_decref(json);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct compare_options options = {
        .has_limit = size & 1, .self = size & 2, .is_paired = size & 4};
    struct measurements set = {0};
    struct error err = {0};
    int fd = memfd_create("saved", MFD_CLOEXEC);
    char *path = text_format("/proc/self/fd/%d", fd);

    if (write(fd, data, size) != (ssize_t)size)
        abort();
    if (measurements_load(path, &set, &err)) {
        struct comparison *comparison = compare(&set, &set, &options, &err);

        if (!comparison || comparison_status(comparison) == 1)
            abort();
        check_output(comparison, COMPARISON_PLAIN);
        check_output(comparison, COMPARISON_MARKDOWN);
        check_output(comparison, COMPARISON_JSON);
        comparison_free(comparison);
    } else if (!err.text[0]) {
        abort();
    }
    measurements_free(&set);
    free(path);
    close(fd);
    return 0;
}
