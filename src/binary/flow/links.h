/* What the files that find a function's control flow share. */
#pragma once

#include "arch/indirect_jumps.h"
#include "binary/flow.h"

/* An edge before it is known whether its source can be reached. */
struct flow_link {
    struct flow_edge edge;
    bool is_guess;
};
typedef ARRAY(struct flow_link) flow_links;

enum callee {
    CALLEE_PLAIN,
    CALLEE_NEVER_RETURNS,
    CALLEE_RETURNS_TWICE /* as setjmp */,
    CALLEE_RETURN_THUNK,
    CALLEE_INDIRECT_THUNK
};

/* `address` is a call's target, or the slot that it calls through. */
enum callee callee_at(struct image *image, uint64_t address);
/* Whether the next step starts where this one ends. */
bool flow_has_next(const struct flow *flow, uint32_t step);

/* Links each of the indirect `jumps` to its targets, or marks it as leaving. `links` holds all the
 * direct edges. */
void flow_link_tables(struct flow *flow, const uint32_t *jumps, size_t count, flow_links *links);
bool flow_table_entry(const struct flow *flow, uint64_t table, enum address_form form,
                      uint64_t index, uint64_t *target);
