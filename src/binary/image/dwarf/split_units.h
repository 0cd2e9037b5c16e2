/* Split DWARF: the program has a skeleton of each unit, and the rest is in a .dwo file or in a .dwp
 * package of those. libdw 0.188 reads no package, and opens .dwo files only by itself, unchecked.
 * So each unit's share of the sections is handed to it as if that were a whole file. */
#ifndef FNSTAT_BINARY_IMAGE_DWARF_SPLIT_UNITS_H
#define FNSTAT_BINARY_IMAGE_DWARF_SPLIT_UNITS_H

#include "debug_info.h"

/* The DIE of the unit's other part. False if that is missing or from another build. */
bool split_unit_open(struct debug_info *info, Dwarf_Die *skeleton, Dwarf_Die *out);
/* Appends the DIE's range list as it is written. False unless it has one and is of a split unit. */
bool split_unit_ranges(const struct image *image, Dwarf_Die *die, address_ranges *out);
void split_units_close(struct image *image);

#endif
