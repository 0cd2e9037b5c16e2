#include "output/export.h"

profile_writer export_folded, export_pprof, export_json;

static const struct export_format formats[] = {
    {"folded", "print the stacks as root;child;leaf COUNT", export_folded, false},
    {"pprof", "write the samples for go tool pprof", export_pprof, true},
    {"json", "print every metric and sum as JSON", export_json, false},
};

const struct export_format *export_format_at(size_t index)
{
    return index < COUNT_OF(formats) ? &formats[index] : NULL;
}
