/* Verdicts and doubts in words, for every format. The caller frees each `char *`. */
#pragma once

#include "compare/comparison_result.h"

/* NULL for VERDICT_NONE. */
const char *verdict_name(enum verdict verdict);
/* The same, as it begins the conclusion. */
const char *verdict_title(enum verdict verdict);
/* NULL if there is no doubt. */
char *change_reason(const struct comparison *comparison, const struct change *change);
/* One sentence on the gate, or NULL if there is nothing to say. */
char *comparison_conclusion(const struct comparison *comparison);
