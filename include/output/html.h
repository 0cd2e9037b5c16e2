/* Pages: a profile as one HTML file that fetches nothing. The scripts and styles are the files
 * beside the sources, embedded at build time. A failed write shows on the stream. */
#pragma once

#include "model/profile.h"

#define HTML_REPORT_FILE "report.html"

/* The same profile always gives the same bytes. */
void html_write_profile(const struct profile *profile, FILE *out);
/* A differential flame graph. Functions are matched by their names. */
void html_write_difference(const struct profile *base, const char *base_name,
                           const struct profile *changed, const char *changed_name, FILE *out);
