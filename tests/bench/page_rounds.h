/* The page's rounds. The row's size is the number of samples; the baseline has a thousand. */
#pragma once

#include "row.h"

/* What the last two need. */
#define PAGE_TOOLS "node chromium " SOURCE_ROOT "/node_modules/.bin/playwright-core"

/* In megabytes. */
struct round page_size(const struct row *row);
/* In milliseconds, from asking for the file until it is drawn. */
struct round page_opening(const struct row *row);
/* In milliseconds, from a new selection until it is drawn, in the slowest view. */
struct round page_selection(const struct row *row);
