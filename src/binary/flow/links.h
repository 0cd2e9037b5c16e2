/* What the files that find a function's control flow share. */
#ifndef FNSTAT_BINARY_FLOW_LINKS_H
#define FNSTAT_BINARY_FLOW_LINKS_H

#include "arch/x86/zydis.h"

/* An edge before it is known whether its source can be reached. */
struct flow_link {
    struct flow_edge edge;
    bool is_guess;
};
typedef ARRAY(struct flow_link) flow_links;

bool flow_decode(const struct flow *flow, uint32_t step, struct decoded *out);
/* The address of a memory operand that is relative to rip or to nothing, less any index. */
bool flow_fixed_address(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                        uint64_t *address);
/* Whether the next step starts where this one ends. */
bool flow_has_next(const struct flow *flow, uint32_t step);

/* Links each of the indirect `jumps` to its targets, or marks it as leaving. `links` holds all the
 * direct edges. */
void flow_link_tables(struct flow *flow, const uint32_t *jumps, size_t count, flow_links *links);

#endif
