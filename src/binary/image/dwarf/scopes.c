/* Naming a function from DWARF. gcc gives no linker name to what is local to a file, so then the
 * signature is put together from scopes and types, as the demangler would have written it. */
#include "binary/image/elf/symbols.h"
#include "debug_info.h"

/* Bounds the work for one signature, since hostile DIEs may refer to each other in circles. */
enum { MOST_STEPS = 400 };

typedef ARRAY(Dwarf_Die) die_array;

struct writer {
    struct debug_info *info;
    ARRAY(char) text;
    unsigned steps;
};

static void write_type(struct writer *writer, Dwarf_Die *user);
static void write_qualified(struct writer *writer, Dwarf_Die die);

static void write_text(struct writer *writer, const char *text)
{
    for (; *text; text++)
        array_push(&writer->text, *text);
}

Dwarf_Die die_declaration(Dwarf_Die die)
{
    for (int i = 0; i < LONGEST_CHAIN; i++)
        if (!die_follow(&die, DW_AT_abstract_origin) && !die_follow(&die, DW_AT_specification) &&
            !die_follow(&die, DW_AT_signature))
            break;
    return die;
}

static const die_array *children_of(struct debug_info *info, Dwarf_Die *scope)
{
    die_array *children = map_get(&info->children, (uintptr_t)scope->addr);
    Dwarf_Die child;

    if (children)
        return children;
    children = image_keep(info->image, must_alloc(1, sizeof *children));
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child))
        array_push(children, child);
    image_keep(info->image, children->items);
    map_put(&info->children, (uintptr_t)scope->addr, children);
    return children;
}

/* DIEs have no link upward. But each lies between the child that holds it and the next. */
bool die_scope(struct debug_info *info, Dwarf_Die *die, Dwarf_Die *scope)
{
    Dwarf_Die at;
    bool found = false;

    _Static_assert(offsetof(Dwarf_Die, addr) == 0, "DIEs are searched by their first field");
    if (!dwarf_diecu(die, &at, NULL, NULL))
        return false;
    for (int depth = 0; depth < MOST_STEPS; depth++) {
        const die_array *children = children_of(info, &at);
        size_t below = array_count_up_to(children, (uintptr_t)die->addr);
        if (!below || children->items[below - 1].addr == die->addr)
            break;
        at = children->items[below - 1];
        if (dwarf_tag(&at) != DW_TAG_lexical_block) {
            *scope = at;
            found = true;
        }
    }
    return found;
}

static bool type_of(Dwarf_Die *user, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;

    return dwarf_formref_die(dwarf_attr_integrate(user, DW_AT_type, &attribute), type) != NULL;
}

/* Passes over what a parameter's own type loses in a signature. Leaves `user` referring to it. */
static void skip_qualifiers(Dwarf_Die *user)
{
    Dwarf_Die type;

    for (int i = 0; i < LONGEST_CHAIN && type_of(user, &type); i++) {
        int tag = dwarf_tag(&type);
        if (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type && tag != DW_TAG_typedef &&
            tag != DW_TAG_restrict_type)
            return;
        if (tag == DW_TAG_typedef) { /* which may be the only name of a struct */
            Dwarf_Die named;
            if (type_of(&type, &named) && dwarf_tag(&named) == DW_TAG_structure_type &&
                !die_string(&named, DW_AT_name))
                return;
        }
        *user = type;
    }
}

static bool points_to_const(Dwarf_Die parameter)
{
    Dwarf_Die pointer, object;

    skip_qualifiers(&parameter);
    return type_of(&parameter, &pointer) && type_of(&pointer, &object) &&
           dwarf_tag(&object) == DW_TAG_const_type;
}

static void write_parameter(struct writer *writer, Dwarf_Die parameter, size_t *written)
{
    write_text(writer, (*written)++ ? ", " : "");
    if (dwarf_tag(&parameter) == DW_TAG_unspecified_parameters) {
        write_text(writer, "...");
    } else {
        skip_qualifiers(&parameter);
        write_type(writer, &parameter);
    }
}

static void write_parameters(struct writer *writer, Dwarf_Die *function)
{
    const die_array *children = children_of(writer->info, function);
    size_t written = 0;
    bool is_const = false;

    write_text(writer, "(");
    array_each (child, children) {
        int tag = dwarf_tag(child);
        if (tag == DW_TAG_GNU_formal_parameter_pack) {
            array_each (packed, children_of(writer->info, child))
                write_parameter(writer, *packed, &written);
        } else if (tag == DW_TAG_formal_parameter && dwarf_hasattr(child, DW_AT_artificial)) {
            is_const |= points_to_const(*child);
        } else if (tag == DW_TAG_formal_parameter || tag == DW_TAG_unspecified_parameters) {
            write_parameter(writer, *child, &written);
        }
    }
    write_text(writer, is_const ? ") const" : ")");
}

static const char *mark_of_type(int tag)
{
    switch (tag) {
    case DW_TAG_pointer_type:
        return "*";
    case DW_TAG_reference_type:
        return "&";
    case DW_TAG_rvalue_reference_type:
        return "&&";
    case DW_TAG_const_type:
        return " const";
    case DW_TAG_volatile_type:
        return " volatile";
    case DW_TAG_array_type:
        return " []";
    case DW_TAG_restrict_type:
    case DW_TAG_typedef:
        return "";
    default:
        return NULL;
    }
}

static void write_type(struct writer *writer, Dwarf_Die *user)
{
    Dwarf_Die type, inner;

    if (++writer->steps > MOST_STEPS)
        return;
    if (!type_of(user, &type)) {
        write_text(writer, "void");
        return;
    }

    int tag = dwarf_tag(&type), inner_tag = type_of(&type, &inner) ? dwarf_tag(&inner) : 0;
    bool names_struct = tag == DW_TAG_typedef && inner_tag == DW_TAG_structure_type &&
                        !die_string(&inner, DW_AT_name);
    if (tag == DW_TAG_pointer_type && inner_tag == DW_TAG_subroutine_type) {
        write_type(writer, &inner);
        write_text(writer, " (*)");
        write_parameters(writer, &inner);
    } else if (mark_of_type(tag) && !names_struct) {
        write_type(writer, &type);
        write_text(writer, mark_of_type(tag));
    } else {
        write_qualified(writer, type);
    }
}

static const char *name_of_unnamed(struct debug_info *info, Dwarf_Die *die)
{
    if (dwarf_tag(die) == DW_TAG_namespace)
        return ANONYMOUS_NAMESPACE;

    const char *mangled = die_string(die, DW_AT_linkage_name); /* "4Name", from a typedef */
    if (mangled && strspn(mangled, "0123456789"))
        return mangled + strspn(mangled, "0123456789");
    array_each (member, children_of(info, die)) {
        const char *name = die_string(member, DW_AT_name);
        if (name && text_starts_with(name, "operator()"))
            return "{lambda}";
    }
    return "{unnamed type}";
}

/* What is visible outside its file and has no linker name is `extern "C"`, or main. */
static bool has_c_linkage(struct debug_info *info, Dwarf_Die *function)
{
    Dwarf_Die scope;

    return dwarf_hasattr(function, DW_AT_external) &&
           !dwarf_hasattr(function, DW_AT_linkage_name) &&
           !dwarf_hasattr(function, DW_AT_MIPS_linkage_name) &&
           (!die_scope(info, function, &scope) || dwarf_tag(&scope) == DW_TAG_namespace);
}

static bool is_conversion(const char *name)
{
    return text_starts_with(name, "operator ") && !text_starts_with(name, "operator new") &&
           !text_starts_with(name, "operator delete") &&
           !text_starts_with(name, "operator co_await");
}

static void write_qualified(struct writer *writer, Dwarf_Die die)
{
    if (++writer->steps > MOST_STEPS)
        return;

    Dwarf_Die declaration = die_declaration(die), scope;
    const char *name = die_string(&declaration, DW_AT_name);
    bool is_function = dwarf_tag(&declaration) == DW_TAG_subprogram;
    bool is_plain = is_function && has_c_linkage(writer->info, &declaration);
    if (!is_plain && die_scope(writer->info, &declaration, &scope)) {
        write_qualified(writer, scope);
        write_text(writer, "::");
    }
    if (name && dwarf_tag(&declaration) == DW_TAG_base_type)
        name = spelling_of_base_type(name);
    if (name && is_conversion(name)) { /* which DWARF spells as the source did, typedefs and all */
        write_text(writer, "operator ");
        write_type(writer, &declaration);
    } else {
        write_text(writer, name ? name : name_of_unnamed(writer->info, &declaration));
    }
    /* With type units, gcc leaves a method's parameters out of its declaration here. */
    if (is_function && !is_plain)
        write_parameters(writer, dwarf_haschildren(&declaration) > 0 ? &declaration : &die);
}

/* The demangler's spelling is the one to agree with, where an out-of-line copy has a symbol. */
static struct names *names_of_copy(struct image *image, struct function *function, const char *name)
{
    const struct symbol_index *index = symbols_of(image);
    struct symbol *symbol =
        function->out_of_line ? symbol_at(index, function->out_of_line->entry) : NULL;

    for (; symbol; symbol = symbol_alias(index, symbol)) {
        struct names *names = names_of_symbol(symbol->text, false);
        if (strcmp(names->name, name) == 0)
            return names;
        free(names);
    }
    return NULL;
}

static struct names *names_from_scopes(struct debug_info *info, struct function *function)
{
    struct writer writer = {.info = info};

    write_qualified(&writer, function->die);
    array_push(&writer.text, '\0');

    struct names *names = names_of_signature(writer.text.items);
    struct names *of_copy = names_of_copy(info->image, function, names->name);
    if (!of_copy)
        return names;
    free(names);
    return of_copy;
}

static struct names *names_of_linker_name(struct debug_info *info, struct function *function)
{
    struct names *names = names_of_symbol(function->linker_name, info->image->facts.is_go);
    Dwarf_Die declaration = die_declaration(function->die), scope;

    if (!names->unread_symbol || !function->own_name)
        return names;

    struct names *by_die = names_in_language(info, function);
    if (!by_die)
        by_die = names_from_scopes(info, function);
    by_die->stem_length = names->stem_length;
    /* Debug data that has only lines leaves the scopes out. */
    if (!die_scope(info, &declaration, &scope))
        by_die->unread_symbol = function->linker_name;
    free(names);
    return by_die;
}

static struct names *make_names(struct debug_info *info, struct function *function)
{
    const char *linker_name = function->linker_name;

    if (linker_name && (name_is_mangled(linker_name) || !function->own_name))
        return names_of_linker_name(info, function);
    if (!function->own_name)
        return NULL;

    struct names *names = names_in_language(info, function);
    if (!names)
        names = die_is_c(&function->die) || linker_name
                    ? names_of_symbol(function->own_name, info->image->facts.is_go)
                    : names_from_scopes(info, function);
    if (!linker_name && (names->style == STYLE_ADA || names->style == STYLE_GO))
        names->implied_symbol = function->own_name;
    names->stem_length = linker_name ? strlen(linker_name) : 0;
    return names;
}

const struct names *function_names(struct debug_info *info, struct function *function)
{
    if (!function->names)
        function->names = image_keep(info->image, make_names(info, function));
    return function->names;
}
