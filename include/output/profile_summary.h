/* A profile's summary, for a terminal at least 80 columns wide. */
#pragma once

#include "model/profile.h"

/* `page_path` is where its page was written, or NULL. */
void profile_summary_write(const struct profile *profile, const char *page_path, size_t columns,
                           FILE *out);
