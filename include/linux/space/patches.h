/* The bytes that we have changed, and the code as it is without them. */
#ifndef FNSTAT_LINUX_SPACE_PATCHES_H
#define FNSTAT_LINUX_SPACE_PATCHES_H

#include "linux/space.h"

enum { PATCH_LONGEST = 8 };

struct patch {
    uint64_t address;
    size_t size;
    uint8_t original[PATCH_LONGEST], code[PATCH_LONGEST];
};

/* The code as it is without patches. Stores how much of `*size` could be read. */
bool space_read_code(const struct space *space, uint64_t address, uint8_t *code, size_t *size,
                     struct error *err);
/* Whether the code in a range of a module is not what its file holds, but for our patches. */
bool space_code_differs(const struct space *space, const struct module *module,
                        struct address_range range);

/* While other threads run, a breakpoint can be put in or taken out, or be replaced by a longer
 * patch or the other way about. On failure nothing changed. */
bool space_patch(struct space *space, const struct tracee *via, uint64_t address,
                 const uint8_t *code, size_t size, struct error *err);
bool space_put_breakpoint(struct space *space, const struct tracee *via, uint64_t address,
                          struct error *err);
/* Whether a patch covers that byte. */
bool space_is_patched(const struct space *space, uint64_t address);
/* Does nothing if there is no patch at the address. */
bool space_unpatch(struct space *space, const struct tracee *via, uint64_t address,
                   struct error *err);
/* For bytes that have been put right some other way. */
void space_forget_patches(struct space *space);
/* By a look at a few of them, and at one in each page. */
bool space_has_lost_patches(const struct space *space);
/* Goes on after a failure, and reports the first. */
bool space_unpatch_all(struct space *space, const struct tracee *via, struct error *err);

#endif
