/* Recursion that the compiler turned into a loop. Only the source tells it from any other loop. */
#include "inlined.h"

#include <string.h>
#include <sys/param.h>

static bool calls_itself_in_source(struct image *image, const struct body *body)
{
    const char *name = body->name + strlen(body->name);

    while (name > body->name && name[-1] != ':' && name[-1] != '.')
        name--;
    return !image_facts(image)->is_go && body->declared.file &&
           image_text_calls_itself(image, body->declared, name);
}

/* How many of the host's own loops lie around an inline site. */
static uint32_t depth_of(const struct host *host, const struct body *body)
{
    uint32_t depth = body->host && site_may_repeat(host, body) ? UINT32_MAX : 0;

    array_each (step, &host->flow->steps)
        if (step->reach == X86_REACHED && ranges_hold(&body->ranges, step->instruction.address))
            depth = MIN(depth, step->depth);
    return depth;
}

/* Whether a loop holds a call or a test which the source runs at most once in each call. */
static bool repeats_a_single_step(const struct host *host, const struct body *body)
{
    uint32_t around = depth_of(host, body);

    for (uint32_t step = 0; step < host->flow->steps.count; step++) {
        const struct x86_step *at = &host->flow->steps.items[step];
        if (at->depth > around && ranges_hold(&body->ranges, at->instruction.address) &&
            (at->effect == X86_CALLS_OUT || at->instruction.kind == X86_BRANCH) &&
            !surroundings_within(host, body, step).may_repeat)
            return true;
    }
    return false;
}

static void doubt_if_looped(struct region_plan *plan, uint32_t row, const struct host *host,
                            const struct body *body)
{
    /* A coroutine's states make loops of their own, and its calls of itself stay calls. */
    if (row < plan->rows.count && !plan->rows.items[row].is_resumed &&
        repeats_a_single_step(host, body))
        plan_doubt(plan, row,
                   "it is a lower bound: the compiler turned calls of itself into a loop");
}

void doubt_recursion_of_body(struct region_plan *plan, uint32_t row, struct image *image,
                             const struct body *body)
{
    struct host host = {0};

    if (calls_itself_in_source(image, body) && host_study(&host, image, body))
        doubt_if_looped(plan, row, &host, body);
    host_release(&host);
}

void doubt_recursion_of_sites(struct region_plan *plan, uint32_t row, const struct host *host,
                              const body_list *sites)
{
    /* Copies that a function has inlined in itself are judged with it. */
    if (strcmp(host->body->name, sites->items[0]->name) == 0 ||
        !calls_itself_in_source(host->image, sites->items[0]))
        return;
    array_each (site, sites)
        if (strcmp((*site)->parent->name, (*site)->name) != 0)
            doubt_if_looped(plan, row, host, *site);
}
