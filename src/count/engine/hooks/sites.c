/* Giving a module's hooks their sites in a program. */
#include "count/engine/private.h"

#include <link.h>

static bool is_armed_on_demand(enum hook hook)
{
    return hook == HOOK_SIGRETURN || hook == HOOK_PROTECT || hook == HOOK_MAP ||
           hook == HOOK_STACK_JUMP || hook == HOOK_SYSCALL_FUNCTION;
}

/* Under the trap engine, each switch of stacks would be a stop. */
static void offer_faster_engine(struct run *run)
{
    struct error why;

    if (run->engines.offer_faster && !run->engines.offer_faster(run, &why))
        say_verbose("the jump engine cannot be used: %s", why.text);
    run->engines.offer_faster = NULL;
}

static int32_t find_goroutine_slot(struct image *image)
{
    struct address_range range;
    size_t size = 0;
    const uint8_t *code =
        image_symbol(image, "gogo", &range) ? image_bytes(image, range.start, &size) : NULL;

    return code ? arch_goroutine_slot(code, size) : 0;
}

static void note_switches(struct program *program, const struct module *module,
                          const hook_places *places)
{
    struct address_range range;
    bool has_swap = false, has_go_run = false;

    array_each (place, places) {
        has_swap |= place->hook == HOOK_STACK_JUMP && place->jump.kind == LEDGER_BY_SWAP;
        has_go_run |= place->hook == HOOK_STACK_JUMP && place->jump.kind == LEDGER_GO_RUN;
    }
    /* libc has swapcontext, whether or not anything calls it. */
    if (has_go_run || (has_swap && !image_symbol(module->image, "swapcontext", &range)))
        offer_faster_engine(program->run);
    if (!image_facts(module->image)->is_go)
        return;
    program->run->caveats.has_go = true;
    if (!has_go_run)
        program->run->caveats.doubt =
            "fnstat cannot see this Go runtime switch goroutines, as it is older "
            "than Go 1.17 or has no function table";
    struct address_range last;
    if (image_symbol(module->image, "runtime.mallocgc", &range) &&
        image_symbol(module->image, "gogo", &last))
        program->go.code = module_range(module, (struct address_range){range.start, last.start});
    if (module->is_executable)
        program->go.goroutine_slot = find_goroutine_slot(module->image);
}

void program_add_hooks(struct program *program, const struct module *module, site_list *changed)
{
    unsigned hooks = ~(program->run->engines.wanted->watches_code ? 0 : 1U << HOOK_MAP);
    /* With no regions, the one call is the threads' own, whatever stacks they run. */
    hooks &= ~(program->run->catalog.region_count ? 0 : 1U << HOOK_STACK_JUMP);

    const hook_places *places = catalog_hooks(&program->run->catalog, module, hooks);
    struct address_range debug;

    array_each (place, places) {
        struct site *site = program_add_site(program, module->bias + place->address);
        if (site->hook)
            continue;
        site->hook = place->hook;
        site->jump = place->jump;
        array_push(changed, site);
        if (is_armed_on_demand(site->hook))
            array_push(&program->sites.on_demand, site->address);
        else
            program->sites.wanted_hooks |= 1U << site->hook;
        if (site->hook == HOOK_LOADER && !program->loading.loader_state &&
            image_symbol(module->image, "_r_debug", &debug))
            program->loading.loader_state =
                module->bias + debug.start + offsetof(struct r_debug, r_state);
    }
    if (hooks & 1U << HOOK_STACK_JUMP)
        note_switches(program, module, places);
}

bool program_want_hook(struct thread *via, enum hook hook, bool wanted, struct error *err)
{
    struct program *program = program_of(via);

    if (program_wants_hook(program, hook) == wanted)
        return true;
    program->sites.wanted_hooks ^= 1U << hook;
    array_each (address, &program->sites.on_demand) {
        struct site *site = program_site(program, *address);
        if (site->hook == hook && !site_update(via, site, err))
            return false;
    }
    return true;
}
