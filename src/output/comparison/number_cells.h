/* The cells of a comparison that hold numbers. Each adds one, and NAN is n/a. */
#pragma once

#include "base/table.h"

/* `nanoseconds` are those in the value's unit, or 0 if it is not a time. */
void add_value_cell(struct table *table, double value, double nanoseconds, bool is_estimated);
void add_share_cell(struct table *table, double percent);
/* These have signs. */
void add_time_change_cell(struct table *table, double nanoseconds);
void add_percent_cell(struct table *table, double percent);
void add_interval_cell(struct table *table, double low_percent, double high_percent);
