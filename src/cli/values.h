/* Numbers on the command line: nothing before or after them, no sign, the same in any locale. */
#ifndef FNSTAT_CLI_VALUES_H
#define FNSTAT_CLI_VALUES_H

#include "base.h"

/* Decimal digits that fit in 64 bits. */
bool parse_whole_number(const char *text, uint64_t *number);
/* Such as 500ms, 1.5s or 1m30s. A number alone is seconds. */
bool parse_duration(const char *text, uint64_t *ns);

#endif
