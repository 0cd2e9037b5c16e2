/* How much of the memory map a rescan must read. */
#ifndef FNSTAT_SPACE_LINK_MAP_H
#define FNSTAT_SPACE_LINK_MAP_H

#include "space.h"

/* An address in the highest library that the loader has just added, or else UINT64_MAX. It holds
 * for one rescan. */
uint64_t link_map_take_limit(struct space *space);

#endif
