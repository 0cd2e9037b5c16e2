/* Reading attributes. libdw does not check that a string ends inside its section. */
#include "debug_info.h"

bool string_tables_end(const struct elf_file *file)
{
    static const char *const tables[] = {".debug_str", ".debug_line_str"};

    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        struct bytes table = elf_file_read(file, tables[i]);
        if (table.size && table.data[table.size - 1] != '\0')
            return false;
    }
    return true;
}

/* A search for an attribute that no DIE has makes libdw measure each value against the unit's end.
 * It stops short of that when it finds the one that was asked for. */
static bool values_fit(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;

    (void)dwarf_errno(); /* clears it */
    dwarf_attr(die, DW_AT_hi_user, &attribute);
    return dwarf_errno() == 0;
}

const char *die_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    const char *text = dwarf_formstring(dwarf_attr(die, name, &attribute));

    return text && (attribute.form != DW_FORM_string || values_fit(die)) && *text ? text : NULL;
}

const char *die_inherited_string(Dwarf_Die die, unsigned name)
{
    for (int i = 0; i < LONGEST_CHAIN && !dwarf_hasattr(&die, name); i++)
        if (!die_follow(&die, DW_AT_abstract_origin) && !die_follow(&die, DW_AT_specification))
            return NULL;
    return die_string(&die, name);
}

bool die_follow(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Die target;

    if (!dwarf_formref_die(dwarf_attr(die, name, &attribute), &target))
        return false;
    *die = target;
    return true;
}
