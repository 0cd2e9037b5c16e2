/* Whether every call of a function that the source spells out is also in the code. */
#include "inlined.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Each takes a search of the image's functions. */
enum { MOST_CALLERS = 16, MOST_CALLS = 64 };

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

/* The source's name for each of them. */
static bool is_operator(const char *word)
{
    return strcmp(word, "operator") == 0;
}

static body_list find_bodies(struct image *image, const char *word)
{
    body_list found = image_find(image, &(struct image_query){word, .match = MATCH_SUBSTRING});
    size_t kept = 0;

    array_each (body, &found)
        if (is_operator(word) || is_called_as(*body, word))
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
    const struct body *outer = caller->outer ? caller->outer : caller;
    struct flow *flow = flow_of_body(image, outer);
    struct call_instructions found = {0};
    bool is_elsewhere = false, has_jump = false;

    array_each (step, &flow->steps) {
        const struct instruction *at = &step->instruction;
        if (at->kind == INSN_PLAIN || at->kind == INSN_RETURN)
            continue;
        struct source_position position = image_position_at(image, outer, at->address);
        bool is_on_line = same_line(position, line) && ranges_hold(&caller->ranges, at->address);
        has_jump |= is_on_line && at->kind != INSN_CALL;
        if ((at->kind != INSN_CALL && !step->jumps_out) || !leads_to(image, at->target, word))
            continue;
        found.on_line += is_on_line;
        found.may_be_merged |= !position.line;
        is_elsewhere |= !is_on_line && ranges_hold(&caller->ranges, at->address);
    }
    found.may_be_merged |= is_elsewhere && has_jump;
    flow_free(flow);
    return found;
}

/* Go and the leanest debug data do not say where an inlined function is declared. */
static const char *file_of(struct image *image, const struct body *body)
{
    return body->declared.file || !body->ranges.count
               ? body->declared.file
               : image_position_within(image, body, body->ranges.items[0].start).file;
}

static bool may_be_around(struct image *image, const struct body *body,
                          const struct written_call *call)
{
    unsigned line = body->declared.line;

    return same_file(file_of(image, body), call->position.file) &&
           (!line || (line >= call->caller_line && line <= call->position.line));
}

static unsigned count_on_line(const written_calls *calls, struct source_position line)
{
    unsigned count = 0;

    array_each (call, calls)
        count += same_line(call->position, line);
    return count;
}

/* A function's name, its calls in the source, and the copies of its code. */
struct callee {
    const char *word;
    written_calls calls;
    body_list bodies;
};

/* The copies of the function around a written call, by whether they make that line's calls. */
struct copies {
    unsigned with_call, with_merged_call, without_call;
    bool may_have_vanished; /* it is inlined, or has no code: then it may have taken the call along
                             */
};

static struct copies count_copies(struct image *image, const struct callee *callee,
                                  const struct written_call *call)
{
    body_list callers = find_bodies(image, call->caller);
    unsigned wanted = count_on_line(&callee->calls, call->position);
    struct copies copies = {0};

    array_each (caller, &callers) {
        struct call_instructions made = {0};
        unsigned sites = 0;
        if (!may_be_around(image, *caller, call))
            continue;
        array_each (site, &callee->bodies)
            sites +=
                is_directly_in(*site, *caller) && same_line((*site)->called_from, call->position);
        if (sites < wanted)
            made = find_call_instructions(image, *caller, callee->word, call->position);
        if (sites + made.on_line >= wanted)
            copies.with_call++;
        else if (made.may_be_merged)
            copies.with_merged_call++;
        else
            copies.without_call++;
        copies.may_have_vanished |= (*caller)->kind == BODY_INLINE;
    }
    copies.may_have_vanished |=
        !copies.with_call && !copies.with_merged_call && !copies.without_call;
    copies.may_have_vanished &= strcmp(call->caller, callee->word) != 0;
    array_free(&callers);
    return copies;
}

/* `callers_left` limits how many callers are checked in turn. With NULL, none is. */
static bool has_every_call(struct image *image, const char *file, const char *word,
                           unsigned *callers_left)
{
    struct callee callee = {.word = word};

    if (is_operator(word) || !image_written_calls(image, file, word, &callee.calls))
        return false;

    bool holds = true;
    callee.bodies = find_bodies(image, word);
    /* A call that is not written was made through a macro or a pointer, or the text has changed. */
    array_each (body, &callee.bodies)
        if ((*body)->kind == BODY_INLINE && !site_is_part(*body))
            holds &= count_on_line(&callee.calls, (*body)->called_from) > 0;
    array_each (call, &callee.calls) {
        holds &= call->caller || !callers_left;
        if (!holds || !call->caller)
            continue;
        struct copies copies = count_copies(image, &callee, call);
        holds = !copies.without_call && !copies.with_merged_call;
        if (holds && callers_left && copies.may_have_vanished)
            holds = --*callers_left > 0 &&
                    has_every_call(image, call->position.file, call->caller, callers_left);
    }
    array_free(&callee.bodies);
    array_free(&callee.calls);
    return holds;
}

bool written_calls_are_in_code(struct image *image, const struct body *site, bool checks_callers)
{
    const char *word = called_as(site), *file = file_of(image, site);
    unsigned callers_left = MOST_CALLERS;
    if (!word || !file)
        return false;

    uint64_t key = text_hash(word) + text_hash(file) + checks_callers;
    uint32_t holds = map_get_index(image_memos(image), key);
    if (holds == NO_INDEX) {
        holds = has_every_call(image, file, word, checks_callers ? &callers_left : NULL);
        map_put_index(image_memos(image), key, holds);
    }
    return holds;
}

/* Any other call that the code lacks is more likely to be left out by the preprocessor. */
bool written_call_was_folded(struct image *image, const struct body *body)
{
    struct callee callee = {.word = called_as(body)};
    bool is_template = strchr(body->signature, '<'), found = false;
    unsigned calls_left = MOST_CALLS;

    if (callee.word)
        image_written_calls(image, body->declared.file, callee.word, &callee.calls);
    array_each (call, &callee.calls) {
        if (found || !calls_left || !call->caller || (!call->may_be_folded && !is_template))
            continue;
        if (calls_left-- == MOST_CALLS)
            callee.bodies = find_bodies(image, callee.word);
        struct copies copies = count_copies(image, &callee, call);
        found = copies.without_call && (call->may_be_folded || copies.with_call);
        found |= call->may_be_folded && copies.may_have_vanished &&
                 !has_every_call(image, call->position.file, call->caller, NULL);
    }
    array_free(&callee.bodies);
    array_free(&callee.calls);
    return found;
}
