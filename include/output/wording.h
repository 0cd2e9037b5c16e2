/* The sentences and numbers for people that the summary, the page and the exports share. */
#pragma once

#include "model/profile.h"

/* Appends a few plain sentences, such as that it mostly waited for I/O. The caller frees them. */
void profile_observe(const struct profile *profile, text_list *out);
/* The `fnstat -r` command that measures a function exactly, quoted for a shell. The beginning is
 * NULL if there is none, and the ending is the same for all. The caller frees them. */
char *measure_command_beginning(const struct profile *profile, uint32_t function);
char *measure_command_ending(const struct profile *profile) __attribute__((returns_nonnull));
/* For people: "1.25 s", "3.4%", "12.1k/s", "n/a". The caller frees them. */
char *metric_format(const struct metric_value *value) __attribute__((returns_nonnull));
char *metric_format_amount(enum metric_unit unit, double amount) __attribute__((returns_nonnull));
