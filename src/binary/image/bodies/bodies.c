/* Making bodies. Symbols name them and say which are clones; DWARF adds what symbols cannot say. */
#include "bodies.h"

#include "binary/image/unwind/entries.h"

#include <inttypes.h>
#include <sys/param.h>

struct instance *instance_of_entry(struct image *image, uint64_t entry)
{
    struct debug_info *info = debug_info_of(image);
    struct instance *instance = info ? instance_around(info, entry) : NULL;

    return instance && instance->entry == entry ? instance : NULL;
}

static struct body *keep_body(struct image *image, struct body body)
{
    return memcpy(image_allocate(image, sizeof body), &body, sizeof body);
}

static void name_body(struct image *image, struct body *body, const struct names *names,
                      uint64_t address)
{
    body->name = names ? names->name : image_keep(image, text_format("0x%" PRIx64, address));
    body->signature = names ? names->signature : body->name;
    body->ignores_case = names && names_ignore_case(names);
}

static void add_symbol_ranges(struct image *image, struct symbol *first, address_ranges *ranges)
{
    struct address_range own = {first->address, first->end};
    struct unwind_entry entry;

    if (!first->is_sized && unwind_eh_frame_entry(image, own.start, &entry))
        own.end = MIN(own.end, entry.range.end);
    if (first->is_sized || !ranges->count)
        array_push(ranges, own);
    for (struct symbol *alias = first; alias; alias = symbol_alias(symbols_of(image), alias))
        for (const struct symbol *cold = alias->next_cold; cold; cold = cold->next_cold)
            array_push(ranges, (struct address_range){cold->address, cold->end});
}

/* An ifunc's name belongs to the implementation, so the resolver goes by its own if it has one. */
static struct symbol *best_symbol(const struct symbol_index *index, struct symbol *first)
{
    for (struct symbol *alias = first; alias; alias = symbol_alias(index, alias))
        if (!alias->is_ifunc)
            return alias;
    return first;
}

/* Assembly has lines but no declarations; so has Go, for a function that is also inlined. */
static void declare_at_first_row(struct image *image, struct body *body)
{
    struct debug_info *info = debug_info_of(image);
    const struct unit *unit = info ? unit_at(info, body->entry) : NULL;
    if (!unit)
        return;

    const line_rows *rows = line_table_rows(info, unit);
    size_t before = array_count_up_to(rows, body->entry - 1);
    if (before < rows->count && rows->items[before].address == body->entry)
        body->declared = rows->items[before].position;
}

const struct body *body_of_entry(struct image *image, uint64_t entry)
{
    struct body *kept = map_get(&image->bodies, entry);
    if (kept)
        return kept;

    struct symbol *first = symbol_at(symbols_of(image), entry);
    struct instance *instance = instance_of_entry(image, entry);
    struct body body = {.kind = BODY_FUNCTION, .entry = entry};
    const struct names *names = NULL;
    struct unwind_entry unwind;
    if (instance) {
        die_ranges(image, &instance->die, &body.ranges);
        body.declared = function_declared(image->debug_info, instance->function);
    }
    if (first) {
        struct symbol *symbol = best_symbol(symbols_of(image), first);
        add_symbol_ranges(image, first, &body.ranges);
        names = symbol_names(image, symbol);
        body.kind = names->kind;
        body.symbol = symbol->text;
        body.is_resumption = stem_of_symbol(symbol->text, image->facts.is_go).is_resumption;
        if (is_shared_by_variants(symbol->text, names))
            body.kind = BODY_PART;
    } else if (instance) {
        names = function_names(image->debug_info, instance->function);
        body.symbol = instance->function->linker_name;
    } else if (unwind_entry(image, entry, &unwind)) {
        array_push(&body.ranges, unwind.range);
    } else {
        return NULL;
    }
    if (!body.declared.file || !body.declared.line)
        declare_at_first_row(image, &body);
    name_body(image, &body, names, entry);
    ranges_tidy(&body.ranges);
    image_keep(image, body.ranges.items);
    kept = keep_body(image, body);
    map_put(&image->bodies, entry, kept);
    return kept;
}

const struct body *body_of_symbol(struct image *image, struct symbol *symbol)
{
    if (symbol->body)
        return symbol->body;

    const struct body *body = body_of_entry(image, symbol->address);
    const struct names *names = symbol_names(image, symbol);
    if (symbol->is_ifunc || strcmp(body->signature, names->signature) != 0) {
        struct body *alias = keep_body(image, *body);
        name_body(image, alias, names, symbol->address);
        alias->is_resumption = stem_of_symbol(symbol->text, image->facts.is_go).is_resumption;
        alias->kind = symbol->is_ifunc ? BODY_IFUNC : names->kind;
        alias->symbol = symbol->text;
        body = alias;
    }
    symbol->body = body;
    return body;
}

const struct body *body_resumed(struct image *image, const struct body *body,
                                const struct names *names, const struct body **copy)
{
    if (!*copy) {
        struct body *resumed = keep_body(image, *body);
        name_body(image, resumed, names, body->entry);
        resumed->is_resumption = resumed->is_polled = true;
        *copy = resumed;
    }
    return *copy;
}

const struct body *body_renamed(struct image *image, const struct body *body,
                                const struct names *names, const struct body **copy)
{
    if (strcmp(body->name, names->name) == 0)
        return body;
    if (!*copy || strcmp((*copy)->name, names->name) != 0) {
        struct body *renamed = keep_body(image, *body);
        name_body(image, renamed, names, body->entry);
        *copy = renamed;
    }
    return *copy;
}

/* DWARF 5 lets it be an offset from the first range. */
uint64_t entry_of_site(const struct image *image, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr address;
    Dwarf_Word offset;
    address_ranges ranges = {0};

    if (!dwarf_attr(die, DW_AT_entry_pc, &attribute))
        return 0;
    if (dwarf_formaddr(&attribute, &address) == 0)
        return address;
    if (dwarf_formudata(&attribute, &offset) != 0)
        return 0;
    die_ranges(image, die, &ranges);
    address = ranges.count ? ranges.items[0].start + offset : 0;
    array_free(&ranges);
    return address;
}

/* Only what lies in the outer function, so that no caller has to doubt it. */
static address_ranges ranges_of_site(struct image *image, Dwarf_Die *die, const struct body *outer)
{
    address_ranges claimed = {0}, inside = {0};

    die_ranges(image, die, &claimed);
    array_each (range, &claimed) {
        array_each (whole, &outer->ranges) {
            struct address_range both = {MAX(range->start, whole->start),
                                         MIN(range->end, whole->end)};
            if (both.start < both.end)
                array_push(&inside, both);
        }
    }
    array_free(&claimed);
    ranges_tidy(&inside);
    image_keep(image, inside.items);
    return inside;
}

/* gcc's actor has no linker name in DWARF, but it always has a copy with a symbol. */
static struct symbol *actor_symbol(struct image *image, const struct function *function)
{
    struct symbol *symbol = function->out_of_line && !function->linker_name
                                ? symbol_at(symbols_of(image), function->out_of_line->entry)
                                : NULL;

    return symbol && strstr(symbol->text, ".actor") && symbol->named_as != symbol->text ? symbol
                                                                                        : NULL;
}

const struct names *names_of_function(struct debug_info *info, struct function *function)
{
    if (function->names || !function->out_of_line || function->linker_name)
        return function_names(info, function);

    struct symbol *symbol = die_lacks_scopes(info, &function->die)
                                ? symbol_at(symbols_of(info->image), function->out_of_line->entry)
                                : actor_symbol(info->image, function);
    const struct names *names = symbol ? symbol_names(info->image, symbol) : NULL;
    if (names && names->style == STYLE_SCOPED && !symbol_is_folded(info->image, symbol))
        function->names = names;
    return function_names(info, function);
}

static bool is_in_coroutine_header(struct source_position position)
{
    const char *file = position.file ? text_file_name(position.file) : "";

    return strcmp(file, "coroutine") == 0 || strcmp(file, "coroutine_handle.h") == 0;
}

/* Older clangs, and line tables alone, describe a coroutine's body as they do the function that
 * starts it. But only the body is inlined where a coroutine_handle resumes or destroys. */
static bool site_is_resumption(struct debug_info *info, struct instance *site)
{
    const char *linker_name = site->function->linker_name;
    const char *caller = site->parent->function->own_name;

    if (actor_symbol(info->image, site->function) ||
        (linker_name && stem_of_symbol(linker_name, info->image->facts.is_go).is_resumption))
        return true;
    return caller && (strcmp(caller, "resume") == 0 || strcmp(caller, "destroy") == 0) &&
           is_in_coroutine_header(site_called_from(info, site)) &&
           !is_in_coroutine_header(function_declared(info, site->function));
}

static bool is_fortified(struct function *function)
{
    return dwarf_hasattr(&function->die, DW_AT_artificial) &&
           !(function->linker_name && name_is_mangled(function->linker_name));
}

const struct body *body_of_site(struct debug_info *info, struct instance *site)
{
    if (site->body)
        return site->body;

    struct image *image = info->image;
    const struct body *parent = site->parent->parent ? body_of_site(info, site->parent)
                                                     : body_of_entry(image, site->parent->entry);
    if (!parent)
        return NULL;

    struct body body = {
        .kind = BODY_INLINE,
        .symbol = site->function->linker_name,
        .entry = entry_of_site(image, &site->die),
        .declared = function_declared(info, site->function),
        .is_resumption = site_is_resumption(info, site),
        .is_artificial = is_fortified(site->function),
        .called_from = site_called_from(info, site),
        .outer = parent->outer ? parent->outer : parent,
        .parent = parent,
        .depth = parent->depth + 1,
    };
    body.ranges = ranges_of_site(image, &site->die, body.outer);
    name_body(image, &body, names_of_function(info, site->function),
              body.ranges.count ? body.ranges.items[0].start : body.entry);
    variants_study_site(info, site, &body);
    /* gcc marks the first step of a coroutine as it does the call that takes it. */
    if (body.is_resumption && parent->outer && !parent->is_resumption &&
        strcmp(body.name, parent->name) == 0) {
        body.is_resumption = false;
        body.is_no_call = true;
        body.declared = parent->declared;
    }
    site->body = keep_body(image, body);
    return site->body;
}

static bool body_holds(const struct body *body, uint64_t address)
{
    return body && ranges_hold(&body->ranges, address);
}

const struct body *image_body_at(struct image *image, uint64_t address)
{
    const struct symbol *symbol = symbol_around(symbols_of(image), address);
    struct debug_info *info = debug_info_of(image);
    const struct body *body = NULL;
    struct unwind_entry unwind;

    if (symbol && symbol->owner)
        symbol = symbol->owner;
    if (symbol && !symbol->is_cold)
        body = body_of_entry(image, symbol->address);
    if (body_holds(body, address))
        return body;

    const struct instance *instance = info ? instance_around(info, address) : NULL;
    if (instance)
        body = body_of_entry(image, instance->entry);
    else if (symbol && symbol->is_cold)
        body = body_of_entry(image, symbol->address);
    else if (unwind_entry(image, address, &unwind))
        body = body_of_entry(image, unwind.range.start);
    return body_holds(body, address) ? body : NULL;
}

/* Making a site's body means working out its name, which most sites never need. */
static bool site_holds(struct image *image, struct instance *site, uint64_t address)
{
    if (!site->has_ranges) {
        die_ranges(image, &site->die, &site->ranges);
        ranges_tidy(&site->ranges);
        image_keep(image, site->ranges.items);
        site->has_ranges = true;
    }
    return ranges_hold(&site->ranges, address);
}

const struct body *image_innermost_at(struct image *image, const struct body *outer,
                                      uint64_t address)
{
    struct instance *root = instance_of_entry(image, outer->entry), *innermost = NULL;

    for (struct instance *site = root ? root->first_child : NULL; site;) {
        if (site_holds(image, site, address)) {
            innermost = site;
            site = site->first_child;
        } else {
            site = site->sibling;
        }
    }

    const struct body *body = innermost ? body_of_site(image->debug_info, innermost) : NULL;
    return body ? body : outer;
}

bool image_describes(struct image *image, const struct body *body)
{
    struct debug_info *info = debug_info_of(image);
    struct unit *unit = info ? unit_at(info, body->entry) : NULL;

    return unit && (!unit->is_skeleton || unit_contents(info, unit).addr != unit->die.addr);
}
