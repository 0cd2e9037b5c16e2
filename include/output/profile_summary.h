/* A profile's summary, for a terminal at least 80 columns wide. */
#ifndef FNSTAT_OUTPUT_PROFILE_SUMMARY_H
#define FNSTAT_OUTPUT_PROFILE_SUMMARY_H

#include "model/profile.h"

/* `page_path` is where its page was written, or NULL. */
void profile_summary_write(const struct profile *profile, const char *page_path, size_t columns,
                           FILE *out);

#endif
