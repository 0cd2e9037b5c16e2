/* The control flow of an image's functions, and the jumps into them from elsewhere. */
#pragma once

#include "state.h"

/* The flow of the function around an address, or NULL. Valid until the next call. */
struct flow *flow_cache_get(struct run *run, struct image *image, uint64_t address);
/* The same by the unwind tables alone, as debug data takes long to read. It lasts for the run. */
struct flow *flow_cache_get_bare(struct run *run, struct image *image, uint64_t address);
/* Whether code outside that function may jump there. */
bool flow_cache_is_jumped_to(struct run *run, struct image *image, const struct flow *flow,
                             uint64_t address);
void flow_cache_free(struct run *run);
