/* What `run`, `attach` and `report` all end with. */
#pragma once

#include "output/export.h"

/* Writes the page to `page_path`, or to report.html in `directory` if that is NULL, and prints the
 * summary on standard output. The summary is printed even if the page fails, but not if the page
 * itself goes to standard output. */
bool publish_profile(const struct profile *profile, const char *directory, const char *page_path,
                     struct error *err);
/* Writes it in one format to a path, as output_open takes it. */
bool publish_as(profile_writer *format, const struct profile *profile, const char *path,
                struct error *err);
/* Saves it first. If that fails, as on a full disk, there is still the summary. */
bool publish_new_profile(const struct profile *profile, struct folder *directory,
                         struct error *err);
