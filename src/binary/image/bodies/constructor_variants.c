/* A C++ constructor or destructor has up to three variants, which may run each other: for a whole
 * object (C1, D1), for a base (C2, D2), and one that also frees the object (D0). */
#include "bodies.h"

static bool is_destructor(const char *name)
{
    return strstr(name, "::~") != NULL;
}

bool has_variants(const char *name)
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
    struct instruction instruction;
    bool calls_itself = false;

    array_each (range, &body->ranges) {
        struct cursor code = image_code(image, *range);
        while (code_next(&code, &instruction)) {
            struct symbol *callee =
                instruction.target ? symbol_at(symbols_of(image), instruction.target) : NULL;
            if (instruction.kind == INSN_BRANCH)
                return false;
            for (; callee; callee = symbol_alias(symbols_of(image), callee))
                calls_itself |= strcmp(symbol_names(image, callee)->name, body->name) == 0 &&
                                strcmp(callee->names->signature, body->signature) == 0 &&
                                callee->names->kind != BODY_PART &&
                                !is_shared_by_variants(callee->text, callee->names);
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
            return body->entry && entry_of_site(info->image, &inner->die) == body->entry;
    return calls_itself_at_once(info->image, body);
}

void variants_study_site(struct debug_info *info, struct instance *site, struct body *body)
{
    if (site_is_passed_call(info, site)) {
        body->is_no_call = true;
    } else if (is_destructor(body->name) && site_only_deletes(info, site, body)) {
        body->is_no_call = true;
        body->ranges.count = 0;
    }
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

bool is_outer_variant(const struct image *image, const struct body *body, const struct body *other)
{
    if (!is_deleting_destructor(body->symbol, body->name))
        return other->kind != BODY_INLINE && other->symbol &&
               is_lower_variant(body->symbol, other->symbol) && body_leads_to(image, body, other);
    if (is_deleting_destructor(other->symbol, other->name))
        return false;
    if (other->kind == BODY_INLINE)
        return other->parent && other->parent->ranges.items == body->ranges.items;
    return other->kind != BODY_PART && body_leads_to(image, body, other);
}

bool may_be_outer_variant(const struct body *body)
{
    return body->kind != BODY_INLINE || spells_variant(body->symbol, "01");
}
