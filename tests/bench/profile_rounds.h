/* The round of a saved profile: how long a large one takes to load. */
#pragma once

#include "row.h"

/* Beside gzip, which only unpacks the same data. The row's size is the number of samples, each with
 * four nodes of stack of its own. */
struct round profile_load_against_gzip(const struct row *row);
