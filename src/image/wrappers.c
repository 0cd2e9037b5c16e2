/* Bodies that bear a function's name but only pass its calls on: Go's adapters between its two
 * calling conventions, and the C++ destructors that run the real one and then free the object. */
#include "symbols.h"

bool code_leads_to(const struct image *image, struct address_range range, uint64_t target,
                   bool or_jumps)
{
    struct cursor code = image_cursor(image, range.start);
    struct x86_instruction instruction;

    code = cursor_take(&code, range.end - range.start);
    while (code.left && x86_decode(code.at, code.left, code.address, &instruction)) {
        if ((instruction.kind == X86_CALL || (or_jumps && instruction.kind == X86_JUMP)) &&
            instruction.target == target)
            return true;
        cursor_skip(&code, instruction.length);
    }
    return false;
}

static bool passes_to(const struct image *image, const struct body *from, const struct body *to)
{
    array_each (range, &from->ranges)
        if (code_leads_to(image, *range, to->entry, true))
            return true;
    return false;
}

static bool is_abi0_twin(const struct body *abi0, const struct body *plain)
{
    return text_starts_with(abi0->symbol, plain->symbol) &&
           strcmp(abi0->symbol + strlen(plain->symbol), ".abi0") == 0;
}

/* Assembly has the .abi0 symbol and an adapter under the plain name; Go code, the reverse. */
static bool is_go_adapter(const struct image *image, const struct body *body,
                          const struct body *other)
{
    if (other->kind == BODY_INLINE)
        return other->parent == body && text_ends_with(body->symbol, ".abi0");
    if (!other->symbol)
        return false;
    if (is_abi0_twin(other, body))
        return passes_to(image, body, other);
    return is_abi0_twin(body, other) && !passes_to(image, other, body);
}

/* If two symbols differ only as D0, D1 and D2 do, the digit of `a`, when it is the lower. */
static char outer_destructor_digit(const char *a, const char *b)
{
    size_t at = 0;

    while (a[at] && a[at] == b[at])
        at++;
    if (at == 0 || a[at - 1] != 'D' || a[at] < '0' || a[at] >= b[at] || b[at] > '4' ||
        strcmp(a + at + 1, b + at + 1) != 0)
        return '\0';
    return a[at];
}

static bool is_outer_destructor(const struct image *image, const struct body *body,
                                const struct body *other)
{
    if (!other->symbol)
        return false;

    char digit = outer_destructor_digit(body->symbol, other->symbol);

    if (other->kind == BODY_INLINE)
        return digit == '0' && other->parent == body;
    return digit && passes_to(image, body, other);
}

static bool may_have_wrapper(const struct image *image, const struct body *body)
{
    return image->facts.is_go || strstr(body->name, "::~");
}

static bool wraps(const struct image *image, const struct body *body, const struct body *other)
{
    return body != other && (is_outer_destructor(image, body, other) ||
                             (image->facts.is_go && is_go_adapter(image, body, other)));
}

/* Only a body with the same signature can be the one wrapped, so pairs are tried within those. */
static struct map group_by_signature(const struct image *image, const body_list *bodies)
{
    struct map groups = {0};

    array_each (body, bodies) {
        if (!may_have_wrapper(image, *body))
            continue;

        uint64_t key = text_hash((*body)->signature);
        body_list *group = map_get(&groups, key);
        if (!group) {
            group = must_alloc(1, sizeof *group);
            map_put(&groups, key, group);
        }
        array_push(group, *body);
    }
    return groups;
}

static bool is_wrapper(const struct image *image, const struct body *body, const struct map *groups)
{
    if (!body->symbol || !may_have_wrapper(image, body))
        return false;
    if (body->kind == BODY_INLINE && !strstr(body->symbol, "D0E"))
        return false; /* spares trying each pair among thousands of sites */

    const body_list *group = map_get(groups, text_hash(body->signature));
    array_each (other, group)
        if (wraps(image, body, *other))
            return true;
    return false;
}

void wrappers_drop(struct image *image, body_list *bodies)
{
    struct map groups = group_by_signature(image, bodies);
    size_t kept = 0;

    array_each (body, bodies)
        if (!is_wrapper(image, *body, &groups))
            bodies->items[kept++] = *body;
    bodies->count = kept;
    map_each (entry, &groups) {
        body_list *group = entry->value;
        array_free(group);
        free(group);
    }
    map_free(&groups);
}
