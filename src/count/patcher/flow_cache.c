/* What must be known of an image before jumps can go in it. */
#include "private.h"

#include <emmintrin.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LARGE_FLOW_STEPS = 300, SHORT_JUMP_REACH = 130 };

struct survey {
    uint8_t *far_targets;  /* a bit for each byte of the image */
    struct map bare_flows; /* by entry */
    struct map flows;      /* by body: the large ones */
    const struct body *last_body;
    struct flow *last_flow; /* of a small one */
};

static struct survey *survey_of(struct patcher_run *run, const struct image *image)
{
    struct survey *survey = map_get(&run->images, (uintptr_t)image);

    if (!survey) {
        survey = must_alloc(1, sizeof *survey);
        map_put(&run->images, (uintptr_t)image, survey);
    }
    return survey;
}

static void free_flows(struct map *flows)
{
    map_each (flow, flows)
        flow_free(flow->value);
    map_free(flows);
}

void survey_free(struct patcher_run *run)
{
    map_each (entry, &run->images) {
        struct survey *survey = entry->value;
        free_flows(&survey->flows);
        free_flows(&survey->bare_flows);
        if (survey->last_flow)
            flow_free(survey->last_flow);
        free(survey->far_targets);
        free(survey);
    }
    map_free(&run->images);
}

/* Code that the entry does not lead to may be the sign of a jump table that has been missed. It is
 * not if it follows a call that never returns, or if a direct jump leads there. */
static bool is_unreached_for_a_reason(struct patcher_run *run, struct image *image,
                                      const struct flow *flow)
{
    bool follows_code = false;

    array_each (step, &flow->steps) {
        const struct instruction *insn = &step->instruction;
        bool is_filler = insn->is_padding || insn->kind == INSN_HALT;
        bool has_reason = step->reach != FLOW_UNREACHED || follows_code || step->is_target ||
                          survey_is_jumped_to(run, image, flow, insn->address);
        if (!has_reason && !is_filler)
            return false;
        follows_code = has_reason && insn->kind != INSN_JUMP && insn->kind != INSN_JUMP_INDIRECT &&
                       insn->kind != INSN_RETURN;
    }
    return true;
}

static struct flow *flow_of(struct patcher_run *run, struct image *image, const struct body *body)
{
    struct flow *flow = flow_of_body(image, body);

    if (flow->has_every_table && !flow->has_every_target)
        flow->has_every_target = is_unreached_for_a_reason(run, image, flow);
    return flow;
}

struct flow *survey_bare_flow(struct patcher_run *run, struct image *image, uint64_t address)
{
    struct survey *survey = survey_of(run, image);
    struct address_range extent;

    if (!image_guess_extent_at(image, address, &extent))
        return NULL;

    struct flow *flow = map_get(&survey->bare_flows, extent.start);
    if (!flow) {
        flow =
            flow_of(run, image, &(struct body){.entry = extent.start, .ranges = {&extent, 1, 1}});
        map_put(&survey->bare_flows, extent.start, flow);
    }
    return flow;
}

struct flow *survey_flow(struct patcher_run *run, struct image *image, uint64_t address)
{
    struct survey *survey = survey_of(run, image);
    const struct body *body = image_body_at(image, address);

    if (!body)
        return NULL;
    if (body == survey->last_body)
        return survey->last_flow;

    struct flow *flow = map_get(&survey->flows, (uintptr_t)body);
    if (flow)
        return flow;
    flow = flow_of(run, image, body);
    if (flow->steps.count >= LARGE_FLOW_STEPS) {
        map_put(&survey->flows, (uintptr_t)body, flow);
        return flow;
    }
    if (survey->last_flow)
        flow_free(survey->last_flow);
    survey->last_body = body;
    survey->last_flow = flow;
    return flow;
}

static void mark_far_target(uint8_t *bits, struct address_range extent, uint64_t address,
                            const uint8_t *code, size_t size, const uint8_t *field)
{
    size_t end = (size_t)(field - code) + sizeof(int32_t);
    int32_t distance = 0;

    if (end > size)
        return;
    memcpy(&distance, field, sizeof distance);

    uint64_t offset = address + end + (uint64_t)(int64_t)distance - extent.start;
    if (offset < extent.end - extent.start)
        bits[offset / 8] |= (uint8_t)(1U << offset % 8);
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

enum { LANES = sizeof(__m128i) };

/* A bit for each of these bytes that is `value` under the mask. */
static unsigned lanes_that_match(const uint8_t *code, uint8_t mask, uint8_t value)
{
    __m128i masked = _mm_and_si128(_mm_loadu_si128((const void *)code), _mm_set1_epi8((char)mask));

    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(masked, _mm_set1_epi8((char)value)));
}

/* Likewise for the last byte of the opcode of a call or a long jump. It reads the byte before. */
static unsigned far_opcodes_at(const uint8_t *code)
{
    return lanes_that_match(code, 0xfe, 0xe8) |
           (lanes_that_match(code - 1, 0xff, 0x0f) & lanes_that_match(code, 0xf0, 0x80));
}

/* Whatever looks like a call or a long jump is taken for one. That needs no decoding, and data
 * seldom has a distance that lands in the image. */
static uint8_t *find_far_targets(const struct image *image, struct address_range extent)
{
    uint8_t *bits = must_alloc((extent.end - extent.start) / 8 + 1, 1);

    array_each (segment, &image_facts(image)->code) {
        size_t size = 0;
        const uint8_t *code = image_bytes(image, segment->start, &size);
        for (size_t at = 0; code && at < size; at += LANES) {
            uint8_t edge[1 + LANES] = {0};
            bool is_at_edge = at == 0 || at + LANES > size;
            if (is_at_edge)
                memcpy(edge + !at, code + at - !!at, MIN(size - at, LANES) + !!at);
            for (unsigned found = far_opcodes_at(is_at_edge ? edge + 1 : code + at); found;
                 found &= found - 1)
                mark_far_target(bits, extent, segment->start, code, size,
                                code + at + __builtin_ctz(found) + 1);
        }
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
    for (size_t at = 0; code && at + 1 < MIN(size, 2UL * SHORT_JUMP_REACH); at++) {
        bool is_jump = code[at] == 0xeb || (code[at] & 0xf0) == 0x70 || (code[at] & 0xfc) == 0xe0;
        if (is_jump && from + at + 2 + (uint64_t)(int64_t)(int8_t)code[at + 1] == address &&
            !is_in_flow(flow, from + at) && starts_instruction(image, from + at))
            return true;
    }
    return false;
}

bool survey_is_jumped_to(struct patcher_run *run, struct image *image, const struct flow *flow,
                         uint64_t address)
{
    enum { LARGEST_EXTENT = INT32_MAX };
    struct survey *survey = survey_of(run, image);
    struct address_range extent = code_extent(image);
    uint64_t offset = address - extent.start;

    if (extent.end - extent.start > LARGEST_EXTENT || offset >= extent.end - extent.start)
        return true;
    if (!survey->far_targets)
        survey->far_targets = find_far_targets(image, extent);
    return (survey->far_targets[offset / 8] >> offset % 8 & 1) ||
           has_short_jump_to(image, flow, address);
}
