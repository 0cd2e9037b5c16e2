/* What the loader will store in the file's pointers, and so where PLT stubs lead. */
#include "symbols.h"

#include "arch/idioms.h"

#include <sys/param.h>

struct relocations {
    ARRAY(Elf64_Rela) by_address;
};

static void add_table(struct relocations *relocations, struct cursor table, uint64_t size)
{
    table = cursor_take(&table, size);
    for (Elf64_Rela entry; cursor_copy(&table, &entry, sizeof entry);)
        array_push(&relocations->by_address, entry);
}

/* Packed relative relocations (RELR) need no entry: their addend is the word in the file. */
static const struct relocations *relocations_of(struct image *image)
{
    if (image->relocations)
        return image->relocations;

    struct relocations *all = image_keep(image, must_alloc(1, sizeof *all));
    add_table(all, image_cursor(image, image_dynamic(image, DT_RELA)),
              image_dynamic(image, DT_RELASZ));
    add_table(all, image_cursor(image, image_dynamic(image, DT_JMPREL)),
              image_dynamic(image, DT_PLTRELSZ));
    if (!image_segment(image, PT_DYNAMIC)) { /* a static program applies its ifuncs' by itself */
        struct bytes table = elf_file_read(image->file, ".rela.plt");
        add_table(all, cursor_in(table, 0), table.size);
    }
    array_sort(&all->by_address, compare_addresses);
    image_keep(image, all->by_address.items);
    image->relocations = all;
    return all;
}

size_t relocations_symbol_count(struct image *image)
{
    size_t count = 0;

    array_each (entry, &relocations_of(image)->by_address)
        count = MAX(count, ELF64_R_SYM(entry->r_info) + 1);
    return count;
}

static const Elf64_Rela *relocation_at(struct image *image, uint64_t address)
{
    const struct relocations *all = relocations_of(image);
    size_t below = array_count_up_to(&all->by_address, address);

    if (below && all->by_address.items[below - 1].r_offset == address)
        return &all->by_address.items[below - 1];
    return NULL;
}

bool image_pointer(struct image *image, uint64_t address, uint64_t *value)
{
    const Elf64_Rela *relocation = relocation_at(image, address);

    if (!relocation) {
        struct cursor cursor = image_cursor(image, address);
        return cursor_copy(&cursor, value, sizeof *value);
    }
    if (ELF64_R_TYPE(relocation->r_info) != ARCH_RELOCATION_RELATIVE)
        return false; /* only the loader knows which object will supply it */
    *value = (uint64_t)relocation->r_addend;
    return true;
}

static const char *function_name(struct image *image, uint64_t address, bool is_ifunc)
{
    symbol_each_at (symbol, symbols_of_file(image), address)
        if (symbol->is_ifunc == is_ifunc)
            return symbol->text;
    return NULL;
}

static const char *name_in_slot(struct image *image, uint64_t slot)
{
    const Elf64_Rela *relocation = relocation_at(image, slot);
    uint64_t target;

    if (image_pointer(image, slot, &target))
        return function_name(image, target, false);
    if (!relocation)
        return NULL;
    if (ELF64_R_TYPE(relocation->r_info) == ARCH_RELOCATION_IFUNC)
        return function_name(image, (uint64_t)relocation->r_addend, true);

    const char *name = table_name(&tables_of(image)->dynamic, ELF64_R_SYM(relocation->r_info));
    return *name ? name : NULL;
}

const char *image_callee_name(struct image *image, uint64_t address)
{
    if (!image_holds_code(image, (struct address_range){address, address + 1}))
        return name_in_slot(image, address);

    const char *name = function_name(image, address, false);
    struct cursor code = image_cursor(image, address);
    uint64_t slot = name ? 0 : arch_slot_of_stub(&code);
    return slot ? name_in_slot(image, slot) : name;
}
