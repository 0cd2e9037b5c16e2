/* Any text as a list of events. It is parsed, and nothing is opened. */
#include "linux/perf.h"
#include "linux/perf/event.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool counts_something(const struct event *event)
{
    const struct perf_event_attr *attr = event->kinds ? event_attr(event) : NULL;

    return attr && !(attr->exclude_user && attr->exclude_kernel && attr->exclude_hv);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = must_alloc(size + 1, 1);
    text_list names = {0};
    bool is_refused = false; /* a run ends at its first bad name */

    memcpy(text, data, size);
    counter_split_names(text, &names);
    for (size_t i = 0; !is_refused && i < names.count; i++) {
        struct event event;
        struct error err = {0};
        enum lookup found = event_parse(names.items[i], LEVEL_USER, &event, &err);
        if (found == LOOKUP_FOUND ? !counts_something(&event) : !err.text[0])
            abort();
        is_refused = found == LOOKUP_MALFORMED;
    }
    text_list_free(&names);
    free(text);
    return 0;
}
