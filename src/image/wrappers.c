/* Bodies that bear a function's name but only pass its calls on: Go's adapters between its two
 * calling conventions, the slots of clang's CFI jump tables, and the variants of a C++ constructor
 * or destructor that run another. */
#include "bodies.h"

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

uint64_t code_only_jumps_to(const struct image *image, uint64_t address)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    struct cursor code = image_cursor(image, address);
    struct x86_instruction first;

    if (code.left > sizeof endbr64 && memcmp(code.at, endbr64, sizeof endbr64) == 0)
        cursor_skip(&code, sizeof endbr64);
    return code.left && x86_decode(code.at, code.left, code.address, &first) &&
                   first.kind == X86_JUMP
               ? first.target
               : 0;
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

static bool is_destructor(const char *name)
{
    return strstr(name, "::~") != NULL;
}

/* A name that ends in Type::Type or Type::~Type. */
static bool has_variants(const char *name)
{
    const char *last = strrchr(name, ':');
    size_t length = last ? strlen(last + 1) : 0;

    return is_destructor(name) || (length && (size_t)(last - name) > length &&
                                   memcmp(last - 1 - length, last + 1, length) == 0);
}

/* Whether the symbol has C or D, one of these digits, and the end of a name. */
static bool spells_variant(const char *symbol, const char *digits)
{
    for (const char *at = symbol; (at = strpbrk(at, "CD")); at++)
        if (at[1] && strchr(digits, at[1]) && at[2] && strchr("EIB", at[2]))
            return true;
    return false;
}

bool is_shared_by_variants(const char *symbol, const struct names *names)
{
    return has_variants(names->name) && spells_variant(symbol, "4") &&
           !spells_variant(symbol, "012");
}

static bool is_deleting_destructor(const char *symbol, const char *name)
{
    return symbol && is_destructor(name) && spells_variant(symbol, "0");
}

static const char *symbol_of_instance(struct image *image, const struct instance *instance)
{
    const struct symbol *symbol =
        instance->parent ? NULL : symbol_at(symbols_of(image), instance->entry);

    return symbol ? symbol->text : instance->function->linker_name;
}

static bool is_other_variant(struct debug_info *info, struct function *one, struct function *other)
{
    const struct names *names = names_of_function(info, one),
                       *others = names_of_function(info, other);

    return names && others && one != other && strcmp(names->signature, others->signature) == 0 &&
           !(one->linker_name && other->linker_name &&
             strcmp(one->linker_name, other->linker_name) == 0);
}

/* Only recursion goes from a variant that was passed the call to yet another. */
static bool site_is_passed_call(struct debug_info *info, struct instance *site)
{
    struct instance *parent = site->parent;
    const struct names *names = parent ? names_of_function(info, site->function) : NULL;

    if (!names || !has_variants(names->name) ||
        !is_other_variant(info, site->function, parent->function))
        return false;

    const char *outer = symbol_of_instance(info->image, parent);
    return !is_deleting_destructor(outer, names->name) &&
           !(outer && !parent->parent && is_shared_by_variants(outer, names)) &&
           !site_is_passed_call(info, parent);
}

/* With no test before it, the call cannot be recursion. */
static bool calls_itself_at_once(struct image *image, const struct body *body)
{
    struct x86_instruction instruction;
    bool calls_itself = false;

    array_each (range, &body->ranges) {
        struct cursor code = image_cursor(image, range->start);
        code = cursor_take(&code, range->end - range->start);
        while (code.left && x86_decode(code.at, code.left, code.address, &instruction)) {
            struct symbol *callee =
                instruction.target ? symbol_at(symbols_of(image), instruction.target) : NULL;
            if (instruction.kind == X86_BRANCH)
                return false;
            for (; callee; callee = symbol_alias(symbols_of(image), callee))
                calls_itself |= strcmp(symbol_names(image, callee)->name, body->name) == 0 &&
                                strcmp(callee->names->signature, body->signature) == 0 &&
                                callee->names->kind != BODY_PART &&
                                !is_shared_by_variants(callee->text, callee->names);
            cursor_skip(&code, instruction.length);
        }
    }
    return calls_itself;
}

/* gcc describes the deleting destructor as it does the one that it begins by running. */
static bool site_only_deletes(struct debug_info *info, struct instance *site,
                              const struct body *body)
{
    for (struct instance *inner = site->first_child; inner; inner = inner->sibling)
        if (inner->function == site->function)
            return body->entry && entry_of_site(&inner->die) == body->entry;
    return calls_itself_at_once(info->image, body);
}

void wrappers_study_site(struct debug_info *info, struct instance *site, struct body *body)
{
    if (site_is_passed_call(info, site)) {
        body->is_no_call = true;
    } else if (is_destructor(body->name) && site_only_deletes(info, site, body)) {
        body->is_no_call = true;
        body->ranges.count = 0;
    }
}

/* After T comes h and one offset, v and two, or c and two of those; each offset ends in `_`. */
static char *target_of_thunk(const char *symbol)
{
    const char *at = text_starts_with(symbol, "_ZT") ? symbol + strlen("_ZT") : "";
    unsigned adjustments = *at == 'c' ? 2 : 1;

    for (at += *at == 'c'; adjustments; adjustments--) {
        unsigned offsets = *at == 'h' ? 1 : *at == 'v' ? 2 : 0;
        if (!offsets)
            return NULL;
        for (; offsets; offsets--) {
            at = strchr(at, '_');
            if (!at++)
                return NULL;
        }
    }
    return text_format("_Z%s", at);
}

static bool is_function_named(struct image *image, uint64_t address, const char *name)
{
    struct symbol *symbol = symbol_at(symbols_of(image), address);
    const char *callee = symbol ? symbol->text : image_callee_name(image, address);
    bool is_named = false;

    while (callee && !is_named) {
        struct names *names = names_of_symbol(callee, false);
        is_named = text_ends_with(names->name, name); /* it may be another thunk to it */
        free(names);
        symbol = symbol ? symbol_alias(symbols_of(image), symbol) : NULL;
        callee = symbol ? symbol->text : NULL;
    }
    return is_named;
}

char *thunk_copied_from(struct image *image, const struct symbol *thunk)
{
    enum { MOST_TO_ADJUST = 2 };
    char *target = target_of_thunk(thunk->text);
    if (!target)
        return NULL;

    const struct instance *instance = instance_of_entry(image, thunk->address);
    struct names *names = names_of_symbol(target, false);
    struct cursor code = image_cursor(image, thunk->address);
    struct x86_instruction instruction;
    bool passes_on = instance && instance->first_child;
    code = cursor_take(&code, thunk->end - thunk->address);
    for (size_t count = 0;
         !passes_on && code.left && x86_decode(code.at, code.left, code.address, &instruction);
         count++) {
        passes_on =
            (instruction.kind == X86_JUMP_INDIRECT && count <= MOST_TO_ADJUST) ||
            (instruction.target && is_function_named(image, instruction.target, names->name));
        cursor_skip(&code, instruction.length);
    }
    free(names);
    if (!passes_on)
        return target;
    free(target);
    return NULL;
}

/* Whether two symbols differ only as D0, D1 and D2 do, or C1 and C2, and `a` is the lower. */
static bool is_lower_variant(const char *a, const char *b)
{
    size_t at = 0;

    while (a[at] && a[at] == b[at])
        at++;
    return at && strchr("CD", a[at - 1]) && a[at] >= '0' && a[at] < b[at] && b[at] <= '2' &&
           strcmp(a + at + 1, b + at + 1) == 0;
}

static bool is_outer_variant(const struct image *image, const struct body *body,
                             const struct body *other)
{
    if (!is_deleting_destructor(body->symbol, body->name))
        return other->kind != BODY_INLINE && other->symbol &&
               is_lower_variant(body->symbol, other->symbol) && passes_to(image, body, other);
    if (is_deleting_destructor(other->symbol, other->name))
        return false;
    if (other->kind == BODY_INLINE)
        return other->parent && other->parent->ranges.items == body->ranges.items;
    return other->kind != BODY_PART && passes_to(image, body, other);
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
    uint64_t target = body->kind == BODY_FUNCTION ? code_only_jumps_to(image, body->entry) : 0;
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

static bool is_wrapper(struct image *image, const struct body *body, const struct map *groups)
{
    if (body->symbol && (is_jump_table_slot(image, body) || picks_among_versions(image, body)))
        return true;
    if (!body->symbol || !may_have_wrapper(image, body))
        return false;
    if (body->kind == BODY_INLINE && (image->facts.is_go || !spells_variant(body->symbol, "01")))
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
