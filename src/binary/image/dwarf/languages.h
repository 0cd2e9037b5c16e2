/* Names that a symbol alone does not give. `audit_` may be Fortran's or C's, `shop__add` Ada's or
 * C's, and the symbol of a nested procedure has no scopes. */
#ifndef FNSTAT_BINARY_IMAGE_DWARF_LANGUAGES_H
#define FNSTAT_BINARY_IMAGE_DWARF_LANGUAGES_H

#include "debug_info.h"

/* Of a function that has a name of its own. NULL unless its unit is in Fortran, Ada or D. */
struct names *names_in_language(struct debug_info *info, struct function *function);

#endif
