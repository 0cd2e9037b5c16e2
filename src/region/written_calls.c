/* Whether every call of a function that the source spells out is also in the code. */
#include "inlined.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* How many functions are looked at for one answer: it, and those that it is inlined through. */
enum { MOST_FUNCTIONS = 16 };

struct audit {
    struct image *image;
    unsigned functions;
};

/* The name without its scopes. NULL if it can be called without being named, as constructors,
 * destructors and operators are. */
static const char *called_as(const struct body *body)
{
    const char *name = body->name, *word = strchr(name, '\0');

    while (word > name && (isalnum((unsigned char)word[-1]) || word[-1] == '_'))
        word--;
    size_t length = strlen(word), before = (size_t)(word - name);
    if (!length || (before && word[-1] != ':' && word[-1] != '.'))
        return NULL;
    if (before >= length + 2 && strncmp(word - length - 2, word, length) == 0 &&
        (before == length + 2 || word[-(ptrdiff_t)length - 3] == ':'))
        return NULL;
    return word;
}

static bool is_called_as(const struct body *body, const char *word)
{
    const char *own = body ? called_as(body) : NULL;

    return own && strcmp(own, word) == 0;
}

static body_list find_bodies(struct image *image, const char *word)
{
    const struct image_query query = {.text = word, .match = MATCH_SUBSTRING};
    body_list found = {0};
    struct error ignored;
    size_t kept = 0;

    image_find(image, &query, &found, &ignored);
    array_each (body, &found)
        if (is_called_as(*body, word))
            found.items[kept++] = *body;
    found.count = kept;
    return found;
}

static bool is_directly_in(const struct body *site, const struct body *caller)
{
    const struct body *parent = site->parent;

    return site->kind == BODY_INLINE &&
           (parent == caller || (parent->kind != BODY_INLINE && caller->kind != BODY_INLINE &&
                                 parent->entry == caller->entry));
}

/* A stub in the PLT has only the linker's name. */
static bool leads_to(struct image *image, uint64_t target, const char *word)
{
    const char *symbol = image_callee_name(image, target);

    return symbol && strstr(symbol, word);
}

/* A caller's instructions that call one function. */
struct call_instructions {
    unsigned on_line;
    bool may_be_merged; /* one has no line, or one is elsewhere and the line has a jump */
};

static struct call_instructions find_call_instructions(struct image *image,
                                                       const struct body *caller, const char *word,
                                                       struct source_position line)
{
    const struct body *host = caller->host ? caller->host : caller;
    struct x86_flow *flow = region_flow(image, host);
    struct call_instructions found = {0};
    bool is_elsewhere = false, has_jump = false;

    array_each (step, &flow->steps) {
        const struct x86_instruction *at = &step->instruction;
        if (at->kind == X86_PLAIN || at->kind == X86_RETURN)
            continue;
        struct source_position position = image_position_at(image, host, at->address);
        bool is_on_line = same_line(position, line) && ranges_hold(&caller->ranges, at->address);
        has_jump |= is_on_line && at->kind != X86_CALL;
        if ((at->kind != X86_CALL && !step->jumps_out) || !leads_to(image, at->target, word))
            continue;
        found.on_line += is_on_line;
        found.may_be_merged |= !position.line;
        is_elsewhere |= !is_on_line;
    }
    found.may_be_merged |= is_elsewhere && has_jump;
    x86_flow_free(flow);
    return found;
}

/* Go and the leanest debug data do not say where an inlined function is declared. */
static const char *file_of(struct image *image, const struct body *body)
{
    return body->declared.file || !body->ranges.count
               ? body->declared.file
               : position_within(image, body, body->ranges.items[0].start).file;
}

static bool may_be_around(struct image *image, const struct body *body,
                          const struct written_call *call)
{
    unsigned line = body->declared.line;

    return same_file(file_of(image, body), call->position.file) &&
           (!line || (line >= call->caller_line && line <= call->position.line));
}

static bool has_every_call(struct audit *audit, const char *file, const char *word,
                           enum checked_calls checked);

/* Whether each copy of the function around a written call has `wanted` calls on that line. */
static bool is_in_each_copy(struct audit *audit, const struct written_call *call, unsigned wanted,
                            const char *word, const body_list *callees, enum checked_calls checked)
{
    body_list callers = find_bodies(audit->image, call->caller);
    bool holds = true, is_inlined = false, has_code = false;

    array_each (at, &callers) {
        const struct body *caller = *at;
        unsigned found = 0;
        if (!holds || !may_be_around(audit->image, caller, call))
            continue;
        array_each (site, callees)
            found +=
                is_directly_in(*site, caller) && same_line((*site)->called_from, call->position);
        if (found < wanted) {
            struct call_instructions made =
                find_call_instructions(audit->image, caller, word, call->position);
            holds = found + made.on_line >= wanted ||
                    (checked == CALLS_WITH_LITERALS && made.may_be_merged);
        }
        has_code = true;
        is_inlined |= caller->kind == BODY_INLINE;
    }
    /* A caller with no code is never called, or else it vanished and took this call with it. */
    if (holds && checked != CALLS_IN_LIVE_CODE && (is_inlined || !has_code) &&
        strcmp(call->caller, word) != 0)
        holds = has_every_call(audit, call->position.file, call->caller,
                               checked == ALL_CALLS ? ALL_CALLS : CALLS_IN_LIVE_CODE);
    array_free(&callers);
    return holds;
}

static unsigned count_on_line(const written_calls *calls, struct source_position line)
{
    unsigned count = 0;

    array_each (call, calls)
        count += same_line(call->position, line);
    return count;
}

static bool has_every_call(struct audit *audit, const char *file, const char *word,
                           enum checked_calls checked)
{
    written_calls calls = {0};

    if (++audit->functions > MOST_FUNCTIONS ||
        !image_written_calls(audit->image, file, word, &calls))
        return checked == CALLS_WITH_LITERALS;

    bool is_needed = checked != CALLS_WITH_LITERALS;
    array_each (call, &calls)
        is_needed |= call->may_be_folded;
    body_list bodies = is_needed ? find_bodies(audit->image, word) : (body_list){0};
    bool holds = true;
    /* A call that is not written was made through a macro or a pointer, or the text has changed. */
    array_each (body, &bodies)
        if ((*body)->kind == BODY_INLINE && !site_is_part(*body) && checked != CALLS_WITH_LITERALS)
            holds &= count_on_line(&calls, (*body)->called_from) > 0;
    array_each (call, &calls) {
        if (!holds || (checked == CALLS_WITH_LITERALS && !call->may_be_folded))
            continue;
        holds = call->caller ? is_in_each_copy(audit, call, count_on_line(&calls, call->position),
                                               word, &bodies, checked)
                             : checked != ALL_CALLS;
    }
    array_free(&bodies);
    array_free(&calls);
    return holds;
}

bool written_calls_are_in_code(struct image *image, const struct body *site,
                               enum checked_calls checked)
{
    const char *word = called_as(site), *file = file_of(image, site);
    if (!word || !file)
        return checked == CALLS_WITH_LITERALS;

    uint64_t key = text_hash(word) + text_hash(file) + checked;
    uint32_t holds = map_get_index(image_remarks(image), key);
    if (holds == NO_INDEX) {
        holds = has_every_call(&(struct audit){.image = image}, file, word, checked);
        map_put_index(image_remarks(image), key, holds);
    }
    return holds;
}
