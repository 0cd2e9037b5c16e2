/* Names that a symbol alone does not give. `audit_` may be Fortran's or C's, `shop__add` Ada's or
 * C's, and the symbol of a nested procedure has no scopes. */
#include "debug_info.h"

#include "binary/image/elf/symbols.h"

/* Newer than Debian 12's dwarf.h. */
enum { LANG_FORTRAN18 = 0x2d, LANG_ADA2005 = 0x2e, LANG_ADA2012 = 0x2f, LANG_FORTRAN23 = 0x3f };

static enum name_style style_of_unit(Dwarf_Die *die)
{
    Dwarf_Die unit;

    switch (dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1) {
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
    case LANG_FORTRAN18:
    case LANG_FORTRAN23:
        return STYLE_FORTRAN;
    case DW_LANG_Ada83:
    case DW_LANG_Ada95:
    case LANG_ADA2005:
    case LANG_ADA2012:
        return STYLE_ADA;
    case DW_LANG_D:
        return STYLE_D;
    default:
        return STYLE_PLAIN;
    }
}

/* What the linker's name says, if it is one that spells the scopes; else NULL. */
static char *signature_by_linker_name(Dwarf_Die die, enum name_style style)
{
    const char *linker_name = die_inherited_string(die, DW_AT_linkage_name);
    struct names *names = linker_name ? names_of_symbol(linker_name, false) : NULL;
    char *signature = names && names->style == style ? text_copy(names->signature) : NULL;

    free(names);
    return signature;
}

/* The caller frees it. */
static char *own_name_of(Dwarf_Die die, enum name_style style)
{
    const char *name = die_inherited_string(die, DW_AT_name);
    if (!name || style != STYLE_FORTRAN)
        return text_copy(name ? name : "");

    const char *dot = dwarf_tag(&die) == DW_TAG_module ? strchr(name, '.') : NULL;
    if (dot) /* a submodule */
        return text_format("%.*s::%s", (int)(dot - name), name, dot + 1);
    return text_copy(name_is_fortran_program(slice_of(name)) ? "main" : name);
}

static char *signature_of(struct debug_info *info, Dwarf_Die die, enum name_style style,
                          unsigned depth)
{
    char *signature = signature_by_linker_name(die, style);
    if (signature)
        return signature;

    Dwarf_Die declaration = die_declaration(die), scope;
    char *name = own_name_of(die, style);
    if (depth == LONGEST_CHAIN || !die_scope(info, &declaration, &scope))
        return name;

    char *outer = signature_of(info, scope, style, depth + 1);
    signature = text_format("%s%s%s", outer, style == STYLE_D ? "." : "::", name);
    free(outer);
    free(name);
    return signature;
}

/* C's main calls a main program that is called Main too, and a C function may pass its calls on to
 * a Fortran procedure of its name. Upper case keeps their rows apart. Takes over `names`. */
static struct names *apart_from_c(struct image *image, struct names *names, uint64_t entry)
{
    struct address_range of_c;

    if (!names || strpbrk(names->name, ":.") || !image_symbol(image, names->name, &of_c) ||
        !image_holds_code(image, of_c))
        return names;
    if (of_c.start == entry) {
        if (strcmp(names->name, "main") == 0)
            names->style = STYLE_PLAIN; /* C's, though the compiler wrote it */
        return names;
    }

    char *name = name_in_case(names->name, true);
    enum name_style style = names->style;
    free(names);
    return names_of_name(name, style);
}

static struct names *names_by_scopes(struct debug_info *info, struct function *function,
                                     enum name_style style)
{
    char *name = signature_of(info, function->die, style, 0);

    return style == STYLE_D ? names_of_d_signature(name) : names_of_name(name, style);
}

struct names *names_in_language(struct debug_info *info, struct function *function)
{
    enum name_style style = style_of_unit(&function->die);
    if (style == STYLE_PLAIN)
        return NULL;

    struct names *names = style == STYLE_ADA ? names_of_ada(function->own_name)
                                             : names_by_scopes(info, function, style);
    return apart_from_c(info->image, names,
                        function->out_of_line ? function->out_of_line->entry : 0);
}

/* Not so if the compiler or the linker has folded two functions into one. */
static bool is_symbol_of(const struct function *function, struct slice stem)
{
    if (function->linker_name)
        return slice_is(stem, function->linker_name);
    return function->own_name &&
           (slice_is(stem, function->own_name) || name_is_fortran_program(stem));
}

static struct names *names_by_die(struct image *image, struct function *function,
                                  const struct names *plain, struct slice stem)
{
    if ((!plain->unread_symbol && style_of_unit(&function->die) == STYLE_PLAIN) ||
        !is_symbol_of(function, stem))
        return NULL;

    const struct names *known = function_names(image->debug_info, function);
    struct names *names = names_new(known->name, known->signature, known->style);
    names->unread_symbol = known->unread_symbol;
    return names;
}

/* The libraries that the image's code calls or holds. */
struct runtimes {
    bool has_fortran, has_ada;
};

static bool symbols_mention(struct image *image, const char *word)
{
    const struct tables *tables = tables_of(image);
    struct bytes strings = tables->full.count ? tables->full.strings : tables->dynamic.strings;

    return strings.size && memmem(strings.data, strings.size, word, strlen(word));
}

static const struct runtimes *runtimes_of(struct image *image)
{
    if (!image->runtimes) {
        image->runtimes = image_keep(image, must_alloc(1, sizeof *image->runtimes));
        image->runtimes->has_fortran =
            symbols_mention(image, "_gfortran_") || symbols_mention(image, "_FortranA");
        image->runtimes->has_ada = symbols_mention(image, "__gnat_");
    }
    return image->runtimes;
}

static struct names *names_by_runtime(struct image *image, const char *stem, bool is_nested)
{
    size_t length = strspn(stem, "abcdefghijklmnopqrstuvwxyz0123456789_");
    bool is_external = !stem[length] && text_ends_with(stem, "_") && !text_ends_with(stem, "__");
    struct names *names = NULL;

    if (name_is_fortran_program(slice_of(stem))) {
        names = names_new("main", "main", STYLE_FORTRAN);
    } else if (*stem != '_' && (is_external || (is_nested && !stem[length])) &&
               runtimes_of(image)->has_fortran) {
        names = names_of_name(text_copy_part(stem, length - is_external), STYLE_FORTRAN);
        names->is_guessed = image->facts.soname != NULL;
    } else if ((text_starts_with(stem, "_ada_") || (*stem != '_' && strstr(stem, "__"))) &&
               runtimes_of(image)->has_ada) {
        names = names_of_ada(stem);
    }
    return names;
}

struct names *names_of_code(struct image *image, const char *symbol, uint64_t address)
{
    struct names *plain = names_of_symbol(symbol, image->facts.is_go), *names = NULL;
    if (plain->style != STYLE_PLAIN && !plain->unread_symbol)
        return plain;

    struct debug_info *info = debug_info_of(image);
    const struct instance *instance = info ? instance_around(info, address) : NULL;
    struct slice stem = {symbol, plain->stem_length};
    if (instance)
        names = names_by_die(image, instance->function, plain, stem);
    if (!names && !plain->unread_symbol &&
        (!instance || style_of_unit(&instance->function->die) != STYLE_PLAIN)) {
        bool is_nested =
            symbol[stem.length] == '.' && strspn(symbol + stem.length + 1, "0123456789");
        names = apart_from_c(image, names_by_runtime(image, plain->name, is_nested), address);
    }
    if (!names)
        return plain;
    names->kind = plain->kind;
    names->stem_length = plain->stem_length;
    free(plain);
    return names;
}
