/* Walking a unit's DIEs, once, to list its functions and the copies of their code. */
#include "binary/image/elf/symbols.h"
#include "debug_info.h"

enum { DEEPEST_DIE = 1000 };

struct die_walk {
    struct debug_info *info;
    struct unit *unit;
    bool types_hold_code;
    span_array *spans;
};

/* Copies share the first origin that has a linker name, or else the last. With LTO that lies in
 * another unit. */
static struct function *function_of(struct debug_info *info, Dwarf_Die die)
{
    die_follow(&die, DW_AT_abstract_origin);
    for (int i = 0; i < LONGEST_CHAIN; i++)
        if (dwarf_hasattr(&die, DW_AT_linkage_name) || !die_follow(&die, DW_AT_abstract_origin))
            break;

    struct function *function = map_get(&info->functions_by_die, (uintptr_t)die.addr);
    if (function)
        return function;
    function = image_allocate(info->image, sizeof *function);
    function->die = die;
    function->own_name = die_inherited_string(die, DW_AT_name);
    function->linker_name = die_inherited_string(die, DW_AT_linkage_name);
    if (!function->linker_name)
        function->linker_name = die_inherited_string(die, DW_AT_MIPS_linkage_name);
    map_put(&info->functions_by_die, (uintptr_t)die.addr, function);
    array_push(&info->functions, function);
    return function;
}

static struct instance *new_instance(struct debug_info *info, const Dwarf_Die *die)
{
    struct instance *instance = image_allocate(info->image, sizeof *instance);

    instance->die = *die;
    instance->function = function_of(info, *die);
    return instance;
}

static struct instance *add_site(struct debug_info *info, const Dwarf_Die *die,
                                 struct instance *parent)
{
    struct instance *site = new_instance(info, die);
    struct function *function = site->function;

    site->parent = parent;
    site->sibling = parent->first_child;
    parent->first_child = site;
    if (function->last_site)
        function->last_site->next = site;
    else
        function->first_site = site;
    function->last_site = site;
    return site;
}

/* gcc lists the entry's range first, and clang lists the ranges as they lie in the object file. */
static uint64_t entry_among(struct image *image, const address_ranges *ranges)
{
    for (size_t i = 0; ranges->count > 1 && i < ranges->count; i++) {
        const struct symbol *symbol = symbol_at(symbols_of(image), ranges->items[i].start);
        if (symbol && !symbol->is_cold)
            return symbol->address;
    }
    return ranges->count ? ranges->items[0].start : 0;
}

const char *die_symbol_name(Dwarf_Die die)
{
    const char *name = die_inherited_string(die, DW_AT_linkage_name);

    return name ? name : die_inherited_string(die, DW_AT_name);
}

/* A definition with no code of its own is inline, discarded, or folded into another function. */
static void note_definition(struct debug_info *info, Dwarf_Die *die)
{
    if (die_string(die, DW_AT_name))
        map_put(&info->defined_names, text_hash(die_string(die, DW_AT_name)), info);
    if (dwarf_hasattr(die, DW_AT_inline))
        return;

    const char *name = die_symbol_name(*die);
    struct lost_code lost = {*die,
                             dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges)};
    if (name && (!lost.is_by_linker || !map_get(&info->folded_names, text_hash(name))))
        map_put(&info->folded_names, text_hash(name),
                image_keep(info->image, must_copy(&lost, 1, sizeof lost)));
}

/* NULL if the DIE has no code, or none that is its own. */
static struct instance *add_out_of_line(struct die_walk *walk, Dwarf_Die *die)
{
    struct debug_info *info = walk->info;
    struct instance *instance = NULL;
    address_ranges ranges = {0};

    die_ranges(info->image, die, &ranges);
    uint64_t entry = entry_among(info->image, &ranges);
    if (entry && !unit_lost_code(info, walk->unit, entry) &&
        !map_get(&info->instances_by_entry, entry)) {
        instance = new_instance(info, die);
        instance->entry = entry;
        instance->next = instance->function->out_of_line;
        instance->function->out_of_line = instance;
        map_put(&info->instances_by_entry, entry, instance);
        array_each (range, &ranges)
            array_push(walk->spans, (struct span){*range, instance});
    } else {
        note_definition(info, die);
    }
    array_free(&ranges);
    return instance;
}

/* A static that gcc has folded into another keeps only its DIE, which its calls still name. */
static void note_call(struct debug_info *info, Dwarf_Die *call)
{
    Dwarf_Die callee;
    struct instruction instruction;

    if (call_site_callee(call, &callee) && !dwarf_hasattr(&callee, DW_AT_declaration) &&
        !dwarf_hasattr(&callee, DW_AT_low_pc) && !dwarf_hasattr(&callee, DW_AT_ranges) &&
        call_site_instruction(info->image, call, &instruction))
        function_of(info, callee)->called_at = instruction.target;
}

/* Notes a DIE, and says whether code may be described below it, inside `*holder`. */
static bool visit(struct die_walk *walk, Dwarf_Die *die, struct instance **holder)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_subprogram:
        if (dwarf_hasattr(die, DW_AT_declaration))
            return false;
        *holder = add_out_of_line(walk, die);
        return true;
    case DW_TAG_inlined_subroutine:
        if (*holder)
            *holder = add_site(walk->info, die, *holder);
        return *holder != NULL;
    case DW_TAG_call_site:
    case DW_TAG_GNU_call_site:
        if (*holder)
            note_call(walk->info, die);
        return false;
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
    case DW_TAG_namespace:
    case DW_TAG_module:
        return true;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return walk->types_hold_code;
    default:
        return false;
    }
}

static void walk_children(struct die_walk *walk, Dwarf_Die *parent, struct instance *holder,
                          unsigned depth)
{
    Dwarf_Die die;
    int status = depth < DEEPEST_DIE ? dwarf_child(parent, &die) : -1;

    for (; status == 0; status = dwarf_siblingof(&die, &die)) {
        struct instance *inner = holder;
        if (visit(walk, &die, &inner))
            walk_children(walk, &die, inner, depth + 1);
    }
    if (status < 0)
        say_note(
            "the debug data in %s is damaged or nested too deeply; inlined calls may be missed",
            walk->info->file->path);
}

static void walk_unit(struct debug_info *info, struct unit *unit)
{
    if (unit->is_walked)
        return;
    unit->is_walked = true;
    info->walked_count++;

    Dwarf_Die root = unit_contents(info, unit);
    span_array *spans = image_keep(info->image, must_alloc(1, sizeof *spans));
    struct die_walk walk = {info, unit, .types_hold_code = !die_is_c(&root), .spans = spans};
    walk_children(&walk, &root, NULL, 0);
    array_sort(spans, compare_addresses);
    image_keep(info->image, spans->items);
    map_put(&info->instance_spans, (uintptr_t)unit, spans);
}

struct debug_info *instances_load(struct image *image, const char *word)
{
    struct debug_info *info = image->debug_info;
    if (info && info->units.count && info->walked_count == info->units.count)
        return info;

    struct progress progress = progress_start("reading the debug data of", image->facts.path);
    bool is_mentioned = !word || dwarf_mentions(image, word);
    bool may_be_split = elf_file_section(debug_file_or_own(image), ".debug_addr") != NULL;
    info = is_mentioned || may_be_split ? debug_info_of(image) : NULL;
    for (size_t i = 0; info && i < info->units.count; i++) {
        if (is_mentioned || info->units.items[i].is_skeleton)
            walk_unit(info, &info->units.items[i]);
        progress_step(&progress, i, info->units.count);
    }
    progress_end(&progress);
    return info;
}

struct instance *instance_around(struct debug_info *info, uint64_t address)
{
    struct unit *unit = unit_at(info, address);

    if (!unit)
        return NULL;
    walk_unit(info, unit);
    return span_owner(map_get(&info->instance_spans, (uintptr_t)unit), address);
}

static bool has_only_definitions(Dwarf_Die *unit)
{
    Dwarf_Die die;

    for (int end = dwarf_child(unit, &die); !end; end = dwarf_siblingof(&die, &die))
        if (dwarf_tag(&die) != DW_TAG_subprogram && dwarf_tag(&die) != DW_TAG_variable)
            return false;
    return true;
}

bool die_lacks_scopes(struct debug_info *info, Dwarf_Die *die)
{
    uint32_t lacks = map_get_index(&info->unit_styles, (uintptr_t)die->cu);
    Dwarf_Die unit;

    if (lacks == NO_INDEX) {
        lacks =
            !die_is_c(die) && dwarf_diecu(die, &unit, NULL, NULL) && has_only_definitions(&unit);
        map_put_index(&info->unit_styles, (uintptr_t)die->cu, lacks);
    }
    return lacks;
}
