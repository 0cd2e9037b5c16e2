/* Making bodies from symbols, DWARF and unwind entries. Each is made once and kept. */
#pragma once

#include "binary/image/dwarf/debug_info.h"
#include "binary/image/elf/symbols.h"

/* The out-of-line body that starts at `entry`, under its best known name; or NULL. */
const struct body *body_of_entry(struct image *image, uint64_t entry);
const struct body *body_of_symbol(struct image *image, struct symbol *symbol);
const struct body *body_of_site(struct debug_info *info, struct instance *site);
/* `body` under other names. `*copy` keeps the result for the next time. */
const struct body *body_renamed(struct image *image, const struct body *body,
                                const struct names *names, const struct body **copy);
/* The same, as a resumption of that function. */
const struct body *body_resumed(struct image *image, const struct body *body,
                                const struct names *names, const struct body **copy);
/* As function_names, but from the symbol of a copy where DWARF does not tell the whole name. */
const struct names *names_of_function(struct debug_info *info, struct function *function);
/* DW_AT_entry_pc, or 0. */
uint64_t entry_of_site(const struct image *image, Dwarf_Die *die);
/* What DWARF says of the out-of-line code that starts at `entry`, or NULL. */
struct instance *instance_of_entry(struct image *image, uint64_t entry);

/* ---- wrappers.c ---- */

/* Whether it has a direct call or jump to the other's entry. */
bool body_leads_to(const struct image *image, const struct body *from, const struct body *to);
/* Removes bodies that only pass a call on to another in the list, which would count it twice. */
void wrappers_drop(struct image *image, body_list *bodies);

/* ---- constructor_variants.c ---- */

/* Whether a name ends in Type::Type or Type::~Type. */
bool has_variants(const char *name);
/* The one body that gcc -Os makes for all the variants. */
bool is_shared_by_variants(const char *symbol, const struct names *names);
/* For a body that has a symbol: the first rules most out at once, and the second says whether it
 * passes its calls on to `other`. */
bool may_be_outer_variant(const struct body *body);
bool is_outer_variant(const struct image *image, const struct body *body, const struct body *other);
/* Sets `is_no_call` in the body that is being made for a site. */
void variants_study_site(struct debug_info *info, struct instance *site, struct body *body);

/* ---- search/folded.c ---- */

/* The entry of the other function that takes its calls, if the compiler dropped its code; or 0. */
uint64_t function_folded_into(struct image *image, struct function *function);
/* Whether the code at a symbol is that of several functions, as their mangled names show. */
bool symbol_is_folded(struct image *image, struct symbol *symbol);
