/* How much of the memory map a rescan must read. */
#pragma once

#include "linux/space.h"

/* An address in the highest library that the loader has just added, or else UINT64_MAX. It holds
 * for one rescan. */
uint64_t link_map_take_limit(struct space *space);

typedef ARRAY(uint64_t) module_indexes;

/* Lists in order the modules that the loader has just removed. False if only the map can tell. */
bool link_map_take_removed(struct space *space, module_indexes *removed);
