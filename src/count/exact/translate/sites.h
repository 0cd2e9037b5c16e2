/* What a site asks of translated code. Each takes NULL, for an address that is no site. */
#pragma once

#include "count/agent_driver.h"

/* The byte of a thread's state that is 0 while it is in no region. */
enum { IN_REGION_SLOT = offsetof(struct agent_thread_state, own.in_interval) };

/* Whether a region may open there, so that native code must go to the translation. */
static inline bool may_open_at(const struct site *site)
{
    return site && (site->probes.count ||
                    (site_is_stack_jump(site) && site->jump.kind != LEDGER_BY_UNWINDER &&
                     site->jump.kind != LEDGER_GO_START));
}

static inline bool needs_tracer(const struct site *site)
{
    return site && (site->hook == HOOK_LOADER || site->hook == HOOK_RESOLVER);
}

static inline bool has_probes_at(const struct site *site, enum probe_moment moment)
{
    for (size_t i = 0; site && i < site->probes.count; i++)
        if (site->probes.items[i].moment == moment)
            return true;
    return false;
}

static inline bool has_probes_on_edges(const struct site *site)
{
    return has_probes_at(site, PROBE_AFTER) || has_probes_at(site, PROBE_TAKEN);
}

static inline bool ends_calls(const struct site *site)
{
    for (size_t i = 0; site && i < site->probes.count; i++)
        if (site->probes.items[i].moment == PROBE_BEFORE &&
            site->probes.items[i].action.op == PROBE_RETURN)
            return true;
    return site && site_is_stack_jump(site);
}
