/* What is inlined in folded functions. The copy that was kept runs for all of them. */
#include "search.h"

static void doubt_site(struct search *search, const struct body *site)
{
    const struct symbol *sharer = first_folded_with(search->image, site->outer->entry, true);

    if (sharer)
        search_doubt(
            search, site->name,
            text_format("it is inlined in code that the build shares between %.200s and %.200s",
                        site->outer->name, sharer->names->name));
}

/* `wanted` has bodies, by the hash of the name that their DIEs have. */
static void doubt_sites_below(struct search *search, const struct map *wanted, Dwarf_Die *parent,
                              const char *outer, unsigned depth)
{
    Dwarf_Die die;

    for (int end = depth ? dwarf_child(parent, &die) : 1; !end; end = dwarf_siblingof(&die, &die)) {
        const char *name =
            dwarf_tag(&die) == DW_TAG_inlined_subroutine ? die_symbol_name(die) : NULL;
        const struct body *body = name ? map_get(wanted, text_hash(name)) : NULL;
        if (body)
            search_doubt(
                search, body->name,
                text_format(
                    "it is inlined in %.200s, which the linker folded into another function",
                    outer));
        doubt_sites_below(search, wanted, &die, outer, depth - 1);
    }
}

/* The sites in a function that the linker has folded away have no addresses. */
static void doubt_lost_sites(struct search *search)
{
    enum { DEEPEST = 200 };
    struct image *image = search->image;
    const struct symbol_index *index = symbols_of(image);
    struct map wanted = {0};

    array_each (body, &search->found)
        map_put(&wanted, text_hash((*body)->symbol ? (*body)->symbol : (*body)->name),
                (void *)*body);
    array_each (symbol, index) {
        bool has_alias = symbol_alias(index, symbol) ||
                         (symbol > index->items && symbol[-1].address == symbol->address);
        struct lost_code *lost =
            has_alias ? map_get(&image->debug_info->folded_names, text_hash(symbol->text)) : NULL;
        const struct function *there =
            lost && lost->is_by_linker ? compiled_at(image, symbol->address) : NULL;
        const char *own_name = there ? die_inherited_string(lost->die, DW_AT_name) : NULL;
        if (own_name && !function_is_named(there, own_name) &&
            first_folded_with(image, symbol->address, true))
            doubt_sites_below(search, &wanted, &lost->die, symbol_names(image, symbol)->name,
                              DEEPEST);
    }
    map_free(&wanted);
}

void doubt_sites_in_folded(struct search *search)
{
    const struct debug_info *info = search->image->debug_info;

    array_each (body, &search->found)
        if ((*body)->kind == BODY_INLINE)
            doubt_site(search, *body);
    if (info && info->folded_names.count && !search->matcher.query.out_of_line_only)
        doubt_lost_sites(search);
}
