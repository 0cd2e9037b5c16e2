/* A profile's summary for the terminal. */
#include "table.h"

void report_profile(const struct profile *profile, const char *page_path, FILE *out)
{
    fprintf(out, "%zu samples\n", profile->samples.count);
    if (page_path)
        fprintf(out, "Report: %s\n", page_path);
}
