/* Any text as a source file. */
#include "binary/image/source/scan.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *bytes = memcpy(must_alloc(size + 1, 1), data, size);
    struct image image = {0}; /* it only keeps the names */
    struct source_text text = {0};

    source_scan(&image, bytes, &text);
    for (size_t i = 1; i < text.changes.count; i++)
        if (text.changes.items[i].place < text.changes.items[i - 1].place)
            abort(); /* they are searched by halves */
    array_each (call, &text.calls)
        if (call->caller_line > call->line)
            abort();
    array_each (name, &image.kept)
        free(*name);
    array_free(&image.kept);
    array_free(&text.calls);
    array_free(&text.changes);
    free(bytes);
    return 0;
}
