#include "flow_cache.h"

#include "arch/search.h"

#include <stdlib.h>
#include <sys/param.h>

enum { LARGE_FLOW_STEPS = 300, SHORT_JUMP_REACH = ARCH_SHORT_JUMP_REACH + ARCH_SHORT_JUMP_BYTES };

struct image_flows {
    uint8_t *far_targets;  /* a bit for each byte of the image */
    struct map bare_flows; /* by entry */
    struct map flows;      /* by body: the large ones */
    const struct body *last_body;
    struct flow *last_flow; /* of a small one */
};

static struct image_flows *cache_of(struct run *run, const struct image *image)
{
    struct image_flows *cache = map_get(&run->engines.flow_caches, (uintptr_t)image);

    if (!cache) {
        cache = must_alloc(1, sizeof *cache);
        map_put(&run->engines.flow_caches, (uintptr_t)image, cache);
    }
    return cache;
}

static void free_flows(struct map *flows)
{
    map_each (flow, flows)
        flow_free(flow->value);
    map_free(flows);
}

void flow_cache_free(struct run *run)
{
    map_each (entry, &run->engines.flow_caches) {
        struct image_flows *cache = entry->value;
        free_flows(&cache->flows);
        free_flows(&cache->bare_flows);
        if (cache->last_flow)
            flow_free(cache->last_flow);
        free(cache->far_targets);
        free(cache);
    }
    map_free(&run->engines.flow_caches);
}

/* Code that the entry does not lead to may be the sign of a jump table that has been missed. It is
 * not if it follows a call that never returns, or if a direct jump leads there. */
static bool is_unreached_for_a_reason(struct run *run, struct image *image, const struct flow *flow)
{
    bool follows_code = false;

    array_each (step, &flow->steps) {
        const struct instruction *insn = &step->instruction;
        bool is_filler = insn->is_padding || insn->kind == INSN_HALT;
        bool has_reason = step->reach != FLOW_UNREACHED || follows_code || step->is_target ||
                          flow_cache_is_jumped_to(run, image, flow, insn->address);
        if (!has_reason && !is_filler)
            return false;
        follows_code = has_reason && insn->kind != INSN_JUMP && insn->kind != INSN_JUMP_INDIRECT &&
                       insn->kind != INSN_RETURN;
    }
    return true;
}

static struct flow *flow_of(struct run *run, struct image *image, const struct body *body)
{
    struct flow *flow = flow_of_body(image, body);

    if (flow->has_every_table && !flow->has_every_target)
        flow->has_every_target = is_unreached_for_a_reason(run, image, flow);
    return flow;
}

struct flow *flow_cache_get_bare(struct run *run, struct image *image, uint64_t address)
{
    struct image_flows *cache = cache_of(run, image);
    struct address_range extent;

    if (!image_guess_extent_at(image, address, &extent))
        return NULL;

    struct flow *flow = map_get(&cache->bare_flows, extent.start);
    if (!flow) {
        flow =
            flow_of(run, image, &(struct body){.entry = extent.start, .ranges = {&extent, 1, 1}});
        map_put(&cache->bare_flows, extent.start, flow);
    }
    return flow;
}

struct flow *flow_cache_get(struct run *run, struct image *image, uint64_t address)
{
    struct image_flows *cache = cache_of(run, image);
    const struct body *body = image_body_at(image, address);

    if (!body)
        return NULL;
    if (body == cache->last_body)
        return cache->last_flow;

    struct flow *flow = map_get(&cache->flows, (uintptr_t)body);
    if (flow)
        return flow;
    flow = flow_of(run, image, body);
    if (flow->steps.count >= LARGE_FLOW_STEPS) {
        map_put(&cache->flows, (uintptr_t)body, flow);
        return flow;
    }
    if (cache->last_flow)
        flow_free(cache->last_flow);
    cache->last_body = body;
    cache->last_flow = flow;
    return flow;
}

static struct address_range code_extent(const struct image *image)
{
    struct address_range extent = {UINT64_MAX, 0};

    array_each (segment, &image_facts(image)->code) {
        extent.start = MIN(extent.start, segment->start);
        extent.end = MAX(extent.end, segment->end);
    }
    return extent;
}

static uint8_t *find_far_targets(const struct image *image, struct address_range extent)
{
    uint8_t *bits = must_alloc((extent.end - extent.start) / 8 + 1, 1);

    array_each (segment, &image_facts(image)->code) {
        size_t size = 0;
        const uint8_t *code = image_bytes(image, segment->start, &size);
        if (code)
            arch_mark_far_targets(code, size, segment->start - extent.start, bits,
                                  extent.end - extent.start);
    }
    return bits;
}

static bool starts_instruction(struct image *image, uint64_t address)
{
    struct address_range function;
    struct instruction insn;

    if (!image_extent_at(image, address, &function))
        return true; /* for all we know */
    for (uint64_t at = function.start; at != address; at += insn.length) {
        size_t size = 0;
        const uint8_t *code = image_bytes(image, at, &size);
        if (at > address)
            return false;
        if (!code || !arch_decode(code, size, at, &insn))
            return true;
    }
    return true;
}

static bool is_in_flow(const struct flow *flow, uint64_t address)
{
    uint32_t after = flow_step_from(flow, address + 1);
    const struct instruction *insn = after ? &flow->steps.items[after - 1].instruction : NULL;

    return insn && address < insn->address + insn->length;
}

/* Hand-written assembly jumps into the midst of its neighbours. */
static bool has_short_jump_to(struct image *image, const struct flow *flow, uint64_t address)
{
    uint64_t from = address - MIN(address, SHORT_JUMP_REACH);
    const uint8_t *code = NULL;
    size_t size = 0;

    while (from < address && !(code = image_bytes(image, from, &size)))
        from++;
    for (size_t at = 0; code && at + ARCH_SHORT_JUMP_BYTES <= MIN(size, 2UL * SHORT_JUMP_REACH);
         at++)
        if (arch_short_jump_target(code + at, from + at) == address &&
            !is_in_flow(flow, from + at) && starts_instruction(image, from + at))
            return true;
    return false;
}

bool flow_cache_is_jumped_to(struct run *run, struct image *image, const struct flow *flow,
                             uint64_t address)
{
    enum { LARGEST_EXTENT = INT32_MAX };
    struct image_flows *cache = cache_of(run, image);
    struct address_range extent = code_extent(image);
    uint64_t offset = address - extent.start;

    if (extent.end - extent.start > LARGEST_EXTENT || offset >= extent.end - extent.start)
        return true;
    if (!cache->far_targets)
        cache->far_targets = find_far_targets(image, extent);
    return (cache->far_targets[offset / 8] >> offset % 8 & 1) ||
           has_short_jump_to(image, flow, address);
}
