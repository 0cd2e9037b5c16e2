/* Region text of any bytes is either taken whole or refused with a message. The first line of the
 * input, if it has several, is the delimiter. */
#include "binary/region.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *input = must_alloc(size + 1, 1), *text = input;
    struct region_options options = {0};
    struct error err = {0};

    memcpy(input, data, size);
    char *newline = strchr(input, '\n');
    if (newline) {
        *newline = '\0';
        options.range_delimiter = input;
        text = newline + 1;
    }

    struct region *region = region_parse(text, &options, &err);
    const char *object = region ? region_object(region) : NULL;
    if (region ? strcmp(region_text(region), text) != 0 : !err.text[0])
        abort();
    if (object && (!*object || !text_starts_with(text, object) || text[strlen(object)] != ':'))
        abort();
    region_free(region);
    free(input);
    return 0;
}
