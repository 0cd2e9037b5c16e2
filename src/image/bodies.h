/* Making bodies from symbols, DWARF and unwind entries. Each is made once and kept. */
#ifndef FNSTAT_IMAGE_BODIES_H
#define FNSTAT_IMAGE_BODIES_H

#include "debug_info.h"
#include "symbols.h"

/* The out-of-line body that starts at `entry`, under its best known name; or NULL. */
const struct body *body_of_entry(struct image *image, uint64_t entry);
const struct body *body_of_symbol(struct image *image, struct symbol *symbol);
const struct body *body_of_site(struct debug_info *info, struct instance *site);
/* `body` under other names. `*copy` keeps the result for the next time. */
const struct body *body_renamed(struct image *image, const struct body *body,
                                const struct names *names, const struct body **copy);
/* What DWARF says of the out-of-line code that starts at `entry`, or NULL. */
struct instance *instance_of_entry(struct image *image, uint64_t entry);

#endif
