/* One body for several functions. Linkers and compilers fold functions whose code is the same, and
 * ifuncs may pick one implementation. An alias is not that: it is another name for one function. */
#include "search.h"

#include "arch/idioms.h"

enum { MOST_NAMED = 3, LONGEST_THUNK = 16 };

static void add_name(borrowed_texts *names, const char *name)
{
    array_each (present, names)
        if (strcmp(*present, name) == 0)
            return;
    if (names->count <= MOST_NAMED)
        array_push(names, name);
}

/* Frees the list. NULL if it is empty. */
static char *phrase_of(borrowed_texts *names)
{
    char *phrase = NULL;

    for (size_t i = 0; i < names->count; i++) {
        const char *name = i == MOST_NAMED ? "others" : names->items[i];
        const char *joint = i + 1 == names->count ? " and " : ", ";
        text_append(&phrase, "%s%.100s", phrase ? joint : "", name);
    }
    array_free(names);
    return phrase;
}

/* The languages that mangle have no aliases, but for the variants of a constructor. */
static bool mangled_names_differ(struct image *image, struct symbol *one, struct symbol *other)
{
    const struct names *a = symbol_names(image, one), *b = symbol_names(image, other);

    return a->style == STYLE_SCOPED && b->style == STYLE_SCOPED &&
           strcmp(a->signature, b->signature) != 0;
}

bool symbol_is_folded(struct image *image, struct symbol *symbol)
{
    for (struct symbol *alias = symbol; (alias = symbol_alias(symbols_of(image), alias));)
        if (mangled_names_differ(image, symbol, alias))
            return true;
    return false;
}

bool function_is_named(const struct function *function, const char *name)
{
    return (function->own_name && strcmp(function->own_name, name) == 0) ||
           (function->linker_name && strcmp(function->linker_name, name) == 0);
}

/* Assemblers describe each label as a function, so their DWARF shows nothing. */
const struct function *compiled_at(struct image *image, uint64_t entry)
{
    struct instance *instance = instance_of_entry(image, entry);
    Dwarf_Die unit;

    return instance && dwarf_diecu(&instance->die, &unit, NULL, NULL) &&
                   dwarf_srclang(&unit) != DW_LANG_Mips_Assembler
               ? instance->function
               : NULL;
}

/* Whether the source has a definition for the symbol, other than that of the code at it. */
static bool lost_its_code(struct image *image, struct symbol *symbol, const struct function *there)
{
    const struct debug_info *info = image->debug_info;
    const struct names *names = symbol_names(image, symbol);
    const char *name = names->style == STYLE_PLAIN ? names->name : symbol->text;

    return !function_is_named(there, name) &&
           (map_get(&info->folded_names, text_hash(name)) ||
            (symbol->source_file && map_get(&info->defined_names, text_hash(name))));
}

static bool are_folded(struct image *image, struct symbol *one, struct symbol *other)
{
    const struct names *a = symbol_names(image, one), *b = symbol_names(image, other);

    if (one->is_ifunc || other->is_ifunc || strcmp(a->signature, b->signature) == 0)
        return false;
    if (a->style == STYLE_SCOPED && b->style == STYLE_SCOPED)
        return true;

    /* Aliases are a library's habit, and mostly begin so. */
    if (image->facts.interpreter && !image_has_dwarf(image))
        return one->is_typed && other->is_typed && one->text[0] != '_' && other->text[0] != '_';

    const struct function *there = compiled_at(image, one->address);
    return there && (lost_its_code(image, one, there) || lost_its_code(image, other, there));
}

struct symbol *first_folded_with(struct image *image, uint64_t entry, bool of_other_name)
{
    const struct symbol_index *index = symbols_of(image);
    struct symbol *first = symbol_at(index, entry);

    for (struct symbol *alias = first; alias && (alias = symbol_alias(index, alias));)
        if (are_folded(image, first, alias) &&
            (!of_other_name || strcmp(first->names->name, alias->names->name) != 0))
            return alias;
    return NULL;
}

/* LLVM leaves a jump with no debug data, at the end of the unit. gcc leaves a DIE with no code. */
static bool is_merged_into(struct image *image, struct symbol *thunk, uint64_t target)
{
    const struct symbol_index *index = symbols_of(image);
    const struct function *there = compiled_at(image, target);
    const struct symbol *kept = symbol_at(index, target);

    if (!there || !kept || text_ends_with(kept->text, ".cfi") ||
        instance_of_entry(image, thunk->address) ||
        symbol_names(image, thunk)->style == STYLE_SPECIAL)
        return false;
    if (lost_its_code(image, thunk, there))
        return true;

    const struct symbol *before = thunk;
    while (before > index->items && !unit_at(image->debug_info, before->address) &&
           before->end - before->address <= LONGEST_THUNK &&
           arch_only_jumps_to(image_cursor(image, before->address)))
        before--;
    return before != thunk && !strchr(thunk->text, '.') &&
           unit_at(image->debug_info, before->address) == unit_at(image->debug_info, target);
}

uint64_t function_folded_into(struct image *image, struct function *function)
{
    struct instance *kept = function->called_at && !function->out_of_line
                                ? instance_of_entry(image, function->called_at)
                                : NULL;
    if (!kept)
        return 0;

    struct source_position own = function_declared(image->debug_info, function),
                           other = function_declared(image->debug_info, kept->function);
    return own.line && other.line && (own.line != other.line || own.column != other.column) &&
                   function->own_name && !function_is_named(kept->function, function->own_name)
               ? kept->entry
               : 0;
}

struct fold_search {
    struct search *search;
    struct map matched; /* symbols */
};

/* Kept with the image, since each takes a look at all of its functions. */
struct fold_lists {
    struct map thunks;   /* by target, a list of symbols */
    struct map folded;   /* by entry, a function that was folded into it */
    size_t units_walked; /* when that was made */
};
typedef ARRAY(struct symbol *) symbol_list;

static void list_thunks(struct image *image, struct map *thunks)
{
    array_each (symbol, symbols_of(image)) {
        uint64_t target = !symbol->is_cold && symbol->end - symbol->address <= LONGEST_THUNK
                              ? arch_only_jumps_to(image_cursor(image, symbol->address))
                              : 0;
        symbol_list *list = target ? map_array(thunks, target) : NULL;
        if (list)
            array_push(list, symbol);
    }
}

static void list_folded(struct debug_info *info, struct map *folded)
{
    for (size_t i = 0; i < info->functions.count; i++) {
        uint64_t entry = function_folded_into(info->image, info->functions.items[i]);
        if (entry)
            map_put(folded, entry, info->functions.items[i]);
    }
}

static void update_lists(struct image *image)
{
    struct debug_info *info = image->debug_info;

    if (!image->fold_lists) {
        image->fold_lists = must_alloc(1, sizeof *image->fold_lists);
        list_thunks(image, &image->fold_lists->thunks);
    }
    if (info && info->walked_count != image->fold_lists->units_walked) {
        list_folded(info, &image->fold_lists->folded);
        image->fold_lists->units_walked = info->walked_count;
    }
}

void fold_lists_free(struct fold_lists *lists)
{
    if (!lists)
        return;
    map_free_arrays(&lists->thunks);
    map_free(&lists->folded);
    free(lists);
}

/* Instances of a template that are folded together are still in one row, unless one was picked. */
static void add_sharer(struct fold_search *folds, const struct body *body, struct symbol *sharer,
                       borrowed_texts *others)
{
    const struct names *names = symbol_names(folds->search->image, sharer);

    if (strcmp(names->name, body->name) != 0)
        add_name(others, names->name);
    else if (!map_get(&folds->matched, (uintptr_t)sharer))
        add_name(others, names->signature);
}

static void doubt_body(struct fold_search *folds, const struct body *body)
{
    struct image *image = folds->search->image;
    const struct symbol_index *index = symbols_of(image);
    struct symbol *own = body->symbol ? symbol_named_at(index, body->entry, body->symbol) : NULL;
    borrowed_texts others = {0};

    if (!own)
        return;

    struct function *folded = map_get(&image->fold_lists->folded, body->entry);
    struct function *both[] = {folded,
                               folded ? instance_of_entry(image, body->entry)->function : NULL};
    for (size_t i = 0; folded && i < COUNT_OF(both); i++) {
        const struct names *names = names_of_function(image->debug_info, both[i]);
        if (names && strcmp(names->name, body->name) != 0)
            add_name(&others, names->name);
    }
    symbol_each_at (alias, index, body->entry)
        if (alias != own && are_folded(image, own, alias))
            add_sharer(folds, body, alias, &others);

    size_t aliased = others.count;
    const symbol_list *thunks = map_get(&image->fold_lists->thunks, body->entry);
    for (size_t i = 0; thunks && i < thunks->count; i++)
        if (is_merged_into(image, thunks->items[i], body->entry))
            add_sharer(folds, body, thunks->items[i], &others);

    uint64_t target = arch_only_jumps_to(image_cursor(image, body->entry));
    struct symbol *kept = target ? symbol_at(index, target) : NULL;
    if (kept && is_merged_into(image, own, target))
        add_sharer(folds, body, kept, &others);

    bool is_merged = folded || others.count > aliased;
    char *phrase = phrase_of(&others);
    if (phrase && (is_merged || !tell_callers_apart(folds->search, &folds->matched, body)))
        search_doubt(folds->search, body->name,
                     text_format("it has the same code as %s, and the build kept one copy for all "
                                 "their calls",
                                 phrase));
    free(phrase);
}

void doubt_folded(struct search *search)
{
    struct fold_search folds = {.search = search};

    if (!search->found.count || search->image->facts.is_go)
        return;
    array_each (match, &search->matches)
        if (match->symbol)
            map_put(&folds.matched, (uintptr_t)match->symbol, search);
    update_lists(search->image);
    array_each (body, &search->found)
        if ((*body)->kind != BODY_INLINE && (*body)->kind != BODY_IFUNC)
            doubt_body(&folds, *body);
    doubt_sites_in_folded(search);
    map_free(&folds.matched);
}

static bool has_ifunc_named(struct image *image, uint64_t resolver, const char *name)
{
    symbol_each_at (alias, symbols_of(image), resolver)
        if (strcmp(symbol_names(image, alias)->name, name) == 0)
            return true;
    return false;
}

char *image_ifuncs_sharing(struct image *image, uint64_t resolver, uint64_t entry)
{
    borrowed_texts others = {0};
    uint64_t last = 0;

    array_each (symbol, symbols_of(image)) {
        if (!symbol->is_ifunc || symbol->address == last)
            continue;
        last = symbol->address;
        /* A resolver loads the address of each implementation that it may pick. */
        struct cursor code =
            image_code(image, (struct address_range){symbol->address, symbol->end});
        if (arch_search_reference(&code, entry, true) &&
            !has_ifunc_named(image, resolver, symbol_names(image, symbol)->name))
            add_name(&others, symbol->names->name);
    }
    return phrase_of(&others);
}
