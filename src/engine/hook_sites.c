/* Giving a module's hooks their sites in a program. */
#include "private.h"

#include <link.h>

static bool is_armed_on_demand(enum hook hook)
{
    return hook == HOOK_SIGRETURN || hook == HOOK_PROTECT || hook == HOOK_MAP ||
           hook == HOOK_LANDING || hook == HOOK_GO_LANDING || hook == HOOK_GO_EXIT;
}

void program_add_hooks(struct program *program, const struct module *module, site_list *changed)
{
    /* Only translations suffer when code is mapped over. */
    unsigned hooks = ~(program->run->counters->is_exact ? 0 : 1U << HOOK_MAP);
    const hook_places *places = catalog_hooks(&program->run->catalog, module, hooks);
    struct address_range debug;

    array_each (place, places) {
        struct site *site = program_add_site(program, module->bias + place->address);
        if (site->hook)
            continue;
        site->hook = place->hook;
        site->landing = place->landing;
        site->may_switch = place->may_switch;
        array_push(changed, site);
        if (is_armed_on_demand(site->hook))
            array_push(&program->hooked, site->address);
        else
            program->wanted_hooks |= 1U << site->hook;
        if (site->hook == HOOK_LOADER && !program->loader_state &&
            image_symbol(module->image, "_r_debug", &debug))
            program->loader_state = module->bias + debug.start + offsetof(struct r_debug, r_state);
    }
}
