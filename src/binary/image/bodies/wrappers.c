/* Bodies that bear a function's name but only pass its calls on: Go's adapters between its two
 * calling conventions, the slots of clang's CFI jump tables, and the variants of a C++ constructor
 * or destructor that run another. */
#include "bodies.h"

#include "arch/idioms.h"

bool code_leads_to(const struct image *image, struct address_range range, uint64_t target,
                   bool or_jumps)
{
    struct cursor code = image_code(image, range);

    for (struct instruction insn; code_next(&code, &insn);)
        if ((insn.kind == INSN_CALL || (or_jumps && insn.kind == INSN_JUMP)) &&
            insn.target == target)
            return true;
    return false;
}

bool body_leads_to(const struct image *image, const struct body *from, const struct body *to)
{
    array_each (range, &from->ranges)
        if (code_leads_to(image, *range, to->entry, true))
            return true;
    return false;
}

static bool is_abi0_of(const struct body *abi0, const struct body *plain)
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
    if (is_abi0_of(other, body))
        return body_leads_to(image, body, other);
    return is_abi0_of(body, other) && !body_leads_to(image, other, body);
}

static bool may_have_wrapper(const struct image *image, const struct body *body)
{
    return image->facts.is_go || has_variants(body->name);
}

static bool wraps(const struct image *image, const struct body *body, const struct body *other)
{
    return body != other && (image->facts.is_go ? is_go_adapter(image, body, other)
                                                : is_outer_variant(image, body, other));
}

/* The function's symbol goes to the slot, and direct calls go past it. */
static bool is_jump_table_slot(struct image *image, const struct body *body)
{
    uint64_t target =
        body->kind == BODY_FUNCTION ? arch_only_jumps_to(image_cursor(image, body->entry)) : 0;
    const struct symbol_index *index = symbols_of(image);
    size_t length = strlen(body->symbol);

    for (struct symbol *symbol = target ? symbol_at(index, target) : NULL; symbol;
         symbol = symbol_alias(index, symbol))
        if (text_starts_with(symbol->text, body->symbol) &&
            strcmp(symbol->text + length, ".cfi") == 0)
            return true;
    return false;
}

/* The ifunc of a target_clones function adds nothing where the versions have symbols. */
static bool picks_among_versions(struct image *image, const struct body *body)
{
    const struct symbol *derived =
        body->kind == BODY_IFUNC ? symbol_derived_from(symbols_of(image), body->symbol) : NULL;

    while (derived && derived->named_as == derived->text)
        derived = derived->next_derived;
    return derived != NULL;
}

/* Only a body with the same signature can be the one wrapped, so pairs are tried within those. */
static struct map group_by_signature(const struct image *image, const body_list *bodies)
{
    struct map groups = {0};

    array_each (body, bodies) {
        if (!may_have_wrapper(image, *body))
            continue;

        body_list *group = map_array(&groups, text_hash((*body)->signature));
        array_push(group, *body);
    }
    return groups;
}

static bool is_wrapper(struct image *image, const struct body *body, const struct map *groups)
{
    if (body->symbol && (is_jump_table_slot(image, body) || picks_among_versions(image, body)))
        return true;
    if (!body->symbol || !may_have_wrapper(image, body))
        return false;
    if (image->facts.is_go ? body->kind == BODY_INLINE : !may_be_outer_variant(body))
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
    map_free_arrays(&groups);
}
