/* The index of function symbols: their order, their extents, and whose cold piece is whose. */
#include "symbols.h"

#include <sys/param.h>

/* How far back to look for a symbol that spans later ones, as assembly with inner entries does. */
enum { MOST_NESTED = 16 };

typedef ARRAY(struct symbol) symbol_array;

/* The end of the code section that a symbol lies in, or 0. */
static uint64_t section_end(const struct symbol_table *table, const Elf64_Sym *entry)
{
    Elf_Scn *section = elf_getscn(table->file->elf, entry->st_shndx);
    const Elf64_Shdr *header = section ? elf64_getshdr(section) : NULL;

    return header && (header->sh_flags & SHF_EXECINSTR) ? header->sh_addr + header->sh_size : 0;
}

static bool may_be_function(const Elf64_Sym *entry, const char *text)
{
    unsigned type = ELF64_ST_TYPE(entry->st_info);

    if (entry->st_shndx == SHN_UNDEF)
        return false;
    /* Assembly often omits .type; a label that it exports is still a function. And clang
     * gives no type to the pieces that it splits off. */
    return type == STT_FUNC || type == STT_GNU_IFUNC ||
           (type == STT_NOTYPE && (ELF64_ST_BIND(entry->st_info) != STB_LOCAL ||
                                   (entry->st_size && name_cold_owner_length(text, false))));
}

static const char *without_version(struct image *image, const char *text)
{
    const char *version = image->facts.is_go ? NULL : strchr(text, '@');

    return version ? image_keep(image, text_copy_part(text, (size_t)(version - text))) : text;
}

/* Among aliases, `malloc` comes before `__libc_malloc`. */
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;

    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    if (a->is_typed != b->is_typed)
        return COMPARE(b->is_typed, a->is_typed);
    if (!a->source_file != !b->source_file)
        return COMPARE(a->source_file, b->source_file);

    int order = COMPARE(strspn(a->text, "_"), strspn(b->text, "_"));
    if (!order)
        order = COMPARE(strlen(a->text), strlen(b->text));
    return order ? order : strcmp(a->text, b->text);
}

struct symbol *symbol_named_at(const struct symbol_index *index, uint64_t address, const char *text)
{
    symbol_each_at (alias, index, address)
        if (strcmp(alias->text, text) == 0)
            return alias;
    return NULL;
}

static void add_table(struct image *image, const struct symbol_table *table, symbol_array *symbols)
{
    size_t earlier_count = symbols->count;
    uint32_t source_file = 1;

    for (size_t i = 0; i < table->count; i++) {
        const Elf64_Sym *entry = &table->entries[i];
        unsigned type = ELF64_ST_TYPE(entry->st_info);
        source_file += type == STT_FILE;
        if (!may_be_function(entry, table_name(table, i)) ||
            symbol_named_at(&(struct symbol_index){.items = symbols->items, .count = earlier_count},
                            entry->st_value, table_name(table, i)))
            continue;

        struct symbol symbol = {
            .address = entry->st_value,
            .end = entry->st_size ? entry->st_value + entry->st_size : section_end(table, entry),
            .text = without_version(image, table_name(table, i)),
            .source_file = ELF64_ST_BIND(entry->st_info) == STB_LOCAL ? source_file : 0,
            .is_ifunc = type == STT_GNU_IFUNC,
            .is_sized = entry->st_size != 0,
            .is_typed = type != STT_NOTYPE,
            .is_weak = ELF64_ST_BIND(entry->st_info) == STB_WEAK,
        };
        symbol.named_as = symbol.text;
        if (*symbol.text && (symbol.is_typed || section_end(table, entry)) &&
            image_holds_code(image, (struct address_range){symbol.address, symbol.end}))
            array_push(symbols, symbol);
    }
    if (symbols->count > earlier_count)
        array_sort(symbols, compare_symbols);
}

/* Drops a name that has two versions at one address, and labels inside functions. */
static void drop_repeats(symbol_array *symbols)
{
    size_t kept = 0;
    uint64_t covered_to = 0;

    array_each (symbol, symbols) {
        const struct symbol *last = kept ? &symbols->items[kept - 1] : NULL;
        bool is_alias = last && last->address == symbol->address;
        if (is_alias ? strcmp(last->text, symbol->text) == 0
                     : !symbol->is_typed && symbol->address < covered_to)
            continue;
        if (symbol->is_sized)
            covered_to = symbol->end;
        symbols->items[kept++] = *symbol;
    }
    symbols->count = kept;
}

/* Gives aliases one extent, and ends a symbol that has no size where the next starts. */
static void settle_extents(symbol_array *symbols)
{
    for (size_t first = 0, next = 0; first < symbols->count; first = next) {
        struct symbol *items = symbols->items;
        uint64_t end = 0;
        for (; next < symbols->count && items[next].address == items[first].address; next++)
            if (items[next].is_sized)
                end = MAX(end, items[next].end);

        bool is_sized = end != 0;
        if (!is_sized)
            end = MIN(items[first].end, next < symbols->count ? items[next].address : UINT64_MAX);
        for (size_t i = first; i < next; i++) {
            items[i].end = end;
            items[i].is_sized = is_sized;
        }
    }
}

/* A cold piece is local to its file. So a static there owns it, and else a global does. */
static int claim_to(const struct symbol *cold, const struct symbol *owner)
{
    if (!owner)
        return 0;
    if (owner->source_file == cold->source_file)
        return 3;
    return owner->source_file == 0 ? 2 : 1;
}

/* A word at a time: text_hash is too slow for the megabytes of names in a large C++ program. */
static uint64_t hash_of(const char *text, size_t length)
{
    uint64_t hash = length;

    for (size_t at = 0; at < length; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, text + at, MIN(sizeof word, length - at));
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return hash;
}

/* Chains the cold pieces by the hash of their owner's name. */
static struct map collect_cold_pieces(const struct image *image, symbol_array *symbols)
{
    struct map pieces = {0};

    array_each (symbol, symbols) {
        size_t length = name_cold_owner_length(symbol->text, image->facts.is_go);
        if (!length)
            continue;

        uint64_t owner = hash_of(symbol->text, length);
        symbol->is_cold = true;
        symbol->next_cold = map_get(&pieces, owner);
        map_put(&pieces, owner, symbol);
    }
    return pieces;
}

/* LLVM's numbered cold pieces are called, and return: they are parts with frames of their own. */
static bool is_called_by_owner(const struct image *image, const struct symbol *cold)
{
    struct address_range owner = {cold->owner->address, cold->owner->end};

    return !text_ends_with(cold->text, ".cold") &&
           code_leads_to(image, owner, cold->address, false);
}

static void find_cold_owners(const struct image *image, symbol_array *symbols)
{
    struct map pieces = collect_cold_pieces(image, symbols);
    if (!pieces.count)
        return;

    array_each (symbol, symbols) {
        struct symbol *cold =
            symbol->is_cold ? NULL : map_get(&pieces, hash_of(symbol->text, strlen(symbol->text)));
        for (; cold; cold = cold->next_cold)
            if (claim_to(cold, symbol) >= claim_to(cold, cold->owner))
                cold->owner = symbol;
    }
    map_free(&pieces);
    array_each (symbol, symbols) {
        if (!symbol->is_cold)
            continue;
        symbol->next_cold = NULL;
        if (symbol->owner && is_called_by_owner(image, symbol)) {
            symbol->is_cold = false;
            symbol->owner = NULL;
        } else if (symbol->owner) {
            symbol->next_cold = symbol->owner->next_cold;
            symbol->owner->next_cold = symbol;
        }
    }
}

struct symbol *symbol_derived_from(const struct symbol_index *index, const char *linker_name)
{
    return map_get(&index->derived, hash_of(linker_name, symbol_base_length(linker_name)));
}

/* Compilers name each version of a target_clones function after its processor, and their
 * resolver after the function. */
static void name_versions(struct image *image, struct symbol *derived)
{
    const struct symbol *resolver = derived;

    while (resolver && !text_ends_with(resolver->text, ".resolver"))
        resolver = resolver->next_derived;
    for (struct symbol *each = derived; resolver && each; each = each->next_derived) {
        size_t base = symbol_base_length(each->text);
        if (suffix_meaning(each->text + base) == SUFFIX_UNKNOWN)
            each->named_as = image_keep(
                image, text_format("%.*s%s", (int)base, each->text,
                                   each->text + stem_of_symbol(each->text, false).length));
    }
}

static void find_derived(struct image *image, struct symbol_index *index)
{
    array_each (symbol, index) {
        size_t base = symbol_base_length(symbol->text);
        if (!symbol->text[base] || symbol->is_cold)
            continue;

        char *actor = symbol_of_actor(symbol->text);
        if (actor) {
            symbol->named_as = image_keep(image, actor);
        } else if (stem_of_symbol(symbol->text, false).length > base) {
            symbol->next_derived = symbol_derived_from(index, symbol->text);
            map_put(&index->derived, hash_of(symbol->text, base), symbol);
        }
    }
    image_keep(image, index->derived.entries);
    map_each (entry, &index->derived)
        name_versions(image, entry->value);
}

static struct symbol_index *build_index(struct image *image, const struct symbol_table *full)
{
    struct symbol_index *index = image_keep(image, must_alloc(1, sizeof *index));
    symbol_array symbols = {0};

    add_table(image, full, &symbols);
    add_table(image, &tables_of(image)->dynamic, &symbols);

    drop_repeats(&symbols);
    settle_extents(&symbols);
    find_cold_owners(image, &symbols);
    *index =
        (struct symbol_index){.items = image_keep(image, symbols.items), .count = symbols.count};
    if (!image->facts.is_go)
        find_derived(image, index);
    return index;
}

struct symbol_index *symbols_of_file(struct image *image)
{
    if (!image->own_symbols)
        image->own_symbols = build_index(image, &tables_of(image)->full);
    return image->own_symbols;
}

struct symbol_index *symbols_of(struct image *image)
{
    if (!image->debug_symbols) {
        const struct elf_file *debug = debug_file_of(image);
        struct symbol_table full = debug ? table_read(debug, SHT_SYMTAB) : (struct symbol_table){0};
        bool knows_more = full.count > tables_of(image)->full.count;
        image->debug_symbols = knows_more ? build_index(image, &full) : symbols_of_file(image);
    }
    return image->debug_symbols;
}

struct symbol *symbol_at(const struct symbol_index *index, uint64_t address)
{
    size_t below = address ? array_count_up_to(index, address - 1) : 0;

    if (below < index->count && index->items[below].address == address)
        return &index->items[below];
    return NULL;
}

struct symbol *symbol_around(const struct symbol_index *index, uint64_t address)
{
    size_t below = array_count_up_to(index, address);

    for (size_t back = 1; back <= MIN(below, MOST_NESTED); back++)
        if (address < index->items[below - back].end)
            return symbol_at(index, index->items[below - back].address);
    return NULL;
}

struct symbol *symbol_alias(const struct symbol_index *index, struct symbol *symbol)
{
    struct symbol *next = symbol + 1;

    return next < index->items + index->count && next->address == symbol->address ? next : NULL;
}

const struct names *symbol_names(struct image *image, struct symbol *symbol)
{
    char *copied = symbol->names ? NULL : thunk_copied_from(image, symbol);

    if (copied)
        symbol->named_as = image_keep(image, copied);
    if (!symbol->names)
        symbol->names = image_keep(image, names_of_code(image, symbol->named_as, symbol->address));
    return symbol->names;
}
