#include "translate.h"

#include "count/exact/remap.h"
#include "translator.h"

#include <inttypes.h>
#include <stdlib.h>

enum { UNKNOWN_FUNCTION_REACH = 4096 };

/* The address is as near the module as the loaded code will be, and aligned as in the cache. */
static struct translator begin(struct program *program, const struct module *module)
{
    enum { BELOW = 64 << 20 };
    struct code_cache *cache = loaded_cache_of(program, module)->cache;
    uint64_t near = load_neighbour(program->space, module)->range.start - BELOW;
    uint64_t address = near - near % ARCH_CACHE_LINE + code_here(&cache->code) % ARCH_CACHE_LINE;

    return (struct translator){
        .program = program,
        .module = module,
        .tool = exact_run_of(program->run)->tool,
        .cache = cache,
        .copy.address = address,
        .shift = address - code_here(&cache->code),
    };
}

/* Passes `ok` through, having added the code to the cache and the program if it is true. */
static bool end(struct translator *tr, struct thread *via, bool ok, struct error *err)
{
    enum { ALIGNMENT = 16 };

    if (ok) {
        emit_link_exits(tr);
        code_align(&tr->copy, ALIGNMENT);
        cache_add_code(tr->cache, &tr->copy, tr->module->bias);
    } else {
        cache_roll_back(tr->cache);
    }
    array_free(&tr->starts);
    array_free(&tr->links);
    array_free(&tr->block.insns);
    map_free(&tr->is_start);
    map_free(&tr->has_entry);
    code_buffer_free(&tr->copy);
    return ok && load_cache(via, tr->module, err);
}

static bool translate_function(struct thread *via, const struct module *module, uint64_t address,
                               struct error *err)
{
    struct translator tr = begin(program_of(via), module);
    bool ok = true;

    tr.function = module_function_at(module, address);
    if (!range_holds(tr.function, address))
        tr.function = (struct address_range){address, address + UNKNOWN_FUNCTION_REACH};
    tr.function = remap_avoid(exact_program_of(tr.program), tr.function, address);
    if (!remap_check_rest(tr.program, module, tr.function, err))
        return false;
    decode_function(&tr, address);
    for (size_t i = 0; ok && i < tr.starts.count; i++) {
        decode_block(&tr, tr.starts.items[i]);
        ok = emit_block(&tr, i + 1 < tr.starts.count ? tr.starts.items[i + 1] : 0) ||
             error_set(err, "the code at %#" PRIx64 " in %s refers to an address out of reach",
                       tr.block.origin, image_facts(module->image)->path);
    }
    return end(&tr, via, ok, err);
}

bool translate(struct thread *via, uint64_t address, struct translated_block *out,
               struct error *err)
{
    const struct module *module = space_module_at(program_of(via)->space, address);
    const struct loaded_cache *loaded = loaded_cache_of(program_of(via), module);

    if (!load_catch_up(via, module, err) || (!cache_block(loaded->cache, address - module->bias) &&
                                             !translate_function(via, module, address, err)))
        return false;

    const struct translated_block *block = cache_block(loaded->cache, address - module->bias);
    *out = (struct translated_block){address, load_address(loaded, block->start),
                                     load_address(loaded, block->past_probes)};
    return true;
}

bool translate_entry(struct thread *via, uint64_t address, struct error *err)
{
    struct translator tr = begin(program_of(via), space_module_at(program_of(via)->space, address));

    arch_emit_lookup_entry(&tr.copy, address, 0);
    emit_link(&tr, ARCH_NO_CONDITION, address, false);
    return end(&tr, via, true, err);
}
