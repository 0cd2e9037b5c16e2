#include "count/engine/site.h"

#include <stdlib.h>

static int firing_order(const struct probe *a, const struct probe *b)
{
    /* All ways into a piece rank alike, so that outer pieces open first. */
    bool both_open = a->action.op >= PROBE_OPEN_SPAN && a->action.op <= PROBE_RESUME &&
                     b->action.op >= PROBE_OPEN_SPAN && b->action.op <= PROBE_RESUME;

    if (a->moment != b->moment)
        return COMPARE(a->moment, b->moment);
    if (both_open && a->nesting != b->nesting)
        return COMPARE(a->nesting, b->nesting);
    if (a->action.op != b->action.op)
        return COMPARE(a->action.op, b->action.op);
    return COMPARE(b->nesting, a->nesting);
}

/* Two versions of an ifunc may pick one implementation, and many regions may share a `ret`. */
static bool does_the_same(const struct probe *a, const struct probe *b)
{
    bool is_whole = a->action.op == PROBE_ENTER || a->action.op == PROBE_ENTER_LOOP ||
                    !probe_op_has_region(a->action.op);

    return is_whole && a->moment == b->moment && a->action.op == b->action.op &&
           a->action.region == b->action.region && a->watch_return == b->watch_return;
}

void site_add_probe(struct site *site, const struct probe *probe)
{
    size_t at = site->probes.count;

    array_each (present, &site->probes)
        if (does_the_same(present, probe))
            return;
    array_push(&site->probes, *probe);
    for (; at > 0 && firing_order(probe, &site->probes.items[at - 1]) < 0; at--)
        site->probes.items[at] = site->probes.items[at - 1];
    site->probes.items[at] = *probe;
}

static struct site_action stack_jump_action(const struct site *site)
{
    struct value_location target = site->jump.target;
    bool is_by_pc = target.base == ARCH_REGISTER_COUNT;

    return (struct site_action){ACTION_STACK_JUMP, target,
                                is_by_pc ? site->address + (uint64_t)(int64_t)target.offset : 0,
                                .jump = site->jump.kind};
}

void site_list_actions(const struct site *site, enum probe_moment moment, site_actions *out)
{
    bool jumps = moment == PROBE_BEFORE && site_is_stack_jump(site);
    /* A call of Go's own switch is the scheduler's, and must open before the goroutine's. */
    bool jumps_last = site->jump.kind == LEDGER_GO_RUN;

    if (moment == PROBE_BEFORE && site->is_return_site)
        array_push(out, {ACTION_RETURNED, {.base = ARCH_SP}, .probe.op = PROBE_RETURNED_TO});
    if (jumps && !jumps_last)
        array_push(out, stack_jump_action(site));
    array_each (probe, &site->probes) {
        if (probe->moment == moment)
            array_push(out, {ACTION_PROBE, probe->frame, .probe = probe->action});
        if (probe->moment == moment && probe->watch_return)
            array_push(out, {ACTION_WATCH_RETURN, probe->frame, .probe = probe->action});
    }
    if (jumps && jumps_last)
        array_push(out, stack_jump_action(site));
}

void site_free(struct site *site)
{
    array_free(&site->probes);
    array_free(&site->awaited);
    free(site);
}
