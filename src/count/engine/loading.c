/* Keeping a program's sites in step with the code that it has loaded. */
#include "arch/agent.h"
#include "linux/space/undumpable.h"
#include "private.h"

#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <stdlib.h>
#include <sys/param.h>

/* Reserved at load time, when the program is sure to allow mmap, for stubs made later. */
enum { SPARE_STUB_ROOM = 4096, SPARE_ROOM_A_SITE = 256, MOST_SPARE_ROOM = 1 << 19 };

static void add_plan(struct program *program, const struct module *module,
                     const struct region_plan *plan, site_list *changed)
{
    array_each (probe, &plan->probes) {
        struct site *site = program_add_site(program, module->bias + probe->address);
        site_add_probe(site, probe);
        array_push(changed, site);
    }
    array_each (resolver, &plan->resolvers)
        array_push(&program->loading.ifuncs, {module->bias + resolver->address, resolver->row});
}

/* Nothing would warn us before the program wrote over a probe. */
static bool check_read_only(struct run *run, const struct module *module,
                            const struct region_plan *plan)
{
    struct error flaw;

    if (!module->writable_code.end || run->engines.wanted->watches_code)
        return true;
    array_each (probe, &plan->probes) {
        if (range_holds(module->writable_code, module->bias + probe->address)) {
            error_set(&flaw, "cannot put a probe at %#" PRIx64 " in %s, as its code is writable",
                      probe->address, image_facts(module->image)->path);
            catalog_note_flaw(&run->catalog, &flaw);
            return false;
        }
    }
    return true;
}

static bool add_module(struct thread *via, const struct module *module, site_list *changed,
                       struct error *err)
{
    struct program *program = program_of(via);
    struct catalog *catalog = &program->run->catalog;
    size_t before = changed->count + program->loading.ifuncs.count;
    uint64_t room = 0;

    program->go.is_present |= image_facts(module->image)->is_go;
    for (size_t region = 0; region < catalog->region_count; region++) {
        const struct region_plan *plan = catalog_plan(catalog, module, region, program->space);
        if (plan && check_read_only(program->run, module, plan))
            add_plan(program, module, plan, changed);
    }
    if (run_has_probes(program->run))
        program_add_hooks(program, module, changed);

    size_t added = changed->count + program->loading.ifuncs.count - before;
    size_t spare = MIN(SPARE_STUB_ROOM + added * SPARE_ROOM_A_SITE, MOST_SPARE_ROOM);
    return !added || space_room_for_stub(program->space, &via->tracee, module, spare, &room, err);
}

/* A resolver that misbehaves is a flaw in the result, not a reason to stop. */
static bool add_implementation(struct thread *via, struct ifunc ifunc, site_list *changed,
                               struct error *err)
{
    struct program *program = program_of(via);
    struct catalog *catalog = &program->run->catalog;
    uint64_t address = 0;
    bool has_returned = space_call(program->space, &via->tracee, ifunc.resolver, &address, err);
    const struct module *module = has_returned ? space_module_at(program->space, address) : NULL;

    if ((!has_returned && err->number == ESRCH) || !signals_repair_if_ignored(via, err))
        return false;
    if (!module) {
        error_set(err, "cannot tell which implementation the ifunc %s picks; name that one instead",
                  catalog->rows.items[ifunc.row].name);
        catalog_note_flaw(catalog, err);
        return true;
    }
    say_verbose("%s: the ifunc picks %#" PRIx64 " in %s", catalog->rows.items[ifunc.row].name,
                address - module->bias, image_facts(module->image)->path);
    add_plan(program, module,
             catalog_plan_function(catalog, module, address - module->bias, ifunc.row), changed);
    return true;
}

/* A resolver can be called once its image is relocated, or when the program is about to call it
 * (`due`). Until then its first instruction is hooked. */
static bool resolve_ifuncs(struct thread *via, uint64_t due, site_list *changed, struct error *err)
{
    struct program *program = program_of(via);

    for (size_t i = program->loading.ifuncs.count; i-- > 0;) {
        struct ifunc ifunc = program->loading.ifuncs.items[i];
        const struct module *module = space_module_at(program->space, ifunc.resolver);
        struct site *site = program_add_site(program, ifunc.resolver);
        if (ifunc.resolver != due && !(module && module->is_relocated)) {
            site->hook = HOOK_RESOLVER;
            program->sites.wanted_hooks |= 1U << HOOK_RESOLVER;
            array_push(changed, site);
            continue;
        }
        program->loading.ifuncs.items[i] =
            program->loading.ifuncs.items[--program->loading.ifuncs.count];
        site->hook = HOOK_NONE;
        if (!program->engine->arm(via, &(site_list){&site, 1, 1}, err) ||
            !add_implementation(via, ifunc, changed, err))
            return false;
    }
    return true;
}

static int compare_sites(const void *a, const void *b)
{
    return COMPARE((*(struct site *const *)a)->address, (*(struct site *const *)b)->address);
}

void loading_say_fallback(const struct thread *thread, const struct error *why)
{
    if (program_of(thread)->run->engines.wanted->counts_events)
        run_lose_counts(program_of(thread)->run, "process %d cannot be translated: %s",
                        thread->process->pid, why->text);
    say_verbose("process %d is measured by the %s engine: %s", thread->process->pid,
                program_of(thread)->run->engines.fallback->name, why->text);
}

/* The sites that have breakpoints by now are all armed again. */
static bool choose_engine(struct thread *via, site_list *changed, struct error *err)
{
    struct program *program = program_of(via);
    const struct engine *wanted = program->run->engines.wanted;
    bool was_started = thread_is_measured(via);

    program->loading.has_chosen_engine = true;
    if (wanted == program->engine)
        return true;
    if (program_has_open_region(program)
            ? error_set(err, "a region is open before it has been loaded")
            : wanted->adopt(via, err)) {
        bool ok = thread_end(via, err);
        program->engine = wanted;
        map_each (entry, program_all_sites(program))
            array_push(changed, entry->value);
        return ok && (!was_started || thread_start(via, err));
    }
    loading_say_fallback(via, err);
    return err->number != ESRCH;
}

/* Frees the list. */
static bool resolve_and_arm(struct thread *via, uint64_t due, site_list *changed, struct error *err)
{
    struct program *program = program_of(via);
    bool ok = resolve_ifuncs(via, due, changed, err);
    size_t kept = 0;

    if (ok && (program->loading.has_libraries || program->run->engines.wanted->counts_events) &&
        !program->loading.has_chosen_engine)
        ok = choose_engine(via, changed, err);
    array_sort(changed, compare_sites);
    array_each (site, changed)
        if (kept == 0 || changed->items[kept - 1] != *site)
            changed->items[kept++] = *site;
    changed->count = kept;
    space_begin_batch(program->space);
    ok = ok &&
         (!program->loading.has_libraries || program_want_hook(via, HOOK_PROTECT, true, err)) &&
         program->engine->arm(via, changed, err);
    space_end_batch(program->space);
    array_free(changed);
    return ok;
}

static bool waits_for_loader(const struct program *program)
{
    const struct module *first = program->space->modules.items;

    if (!first || !program_wants_hook(program, HOOK_LOADER))
        return false;

    const struct image_facts *facts = image_facts(first->image);
    return facts->interpreter || facts->is_loader;
}

bool loading_refresh(struct thread *via, bool all_relocated, struct error *err)
{
    struct program *program = program_of(via);
    address_ranges gone = {0};
    site_list changed = {0};
    bool is_exposed = space_expose(program->space, &via->tracee);
    bool ok = space_conceal(program->space, &via->tracee, is_exposed,
                            space_rescan(program->space, &via->tracee, &gone, err), err);

    array_each (range, &gone)
        program_forget(program, *range);
    array_free(&gone);
    array_each (module, &program->space->modules) {
        module->is_relocated |= module->is_new && all_relocated;
        ok = ok && (!module->is_new || add_module(via, module, &changed, err));
    }
    program->loading.has_libraries |= !waits_for_loader(program);
    ok = ok && resolve_and_arm(via, 0, &changed, err);
    array_free(&changed);
    array_each (module, &program->space->modules)
        module->is_new = false;
    return ok;
}

/* The loader calls its hook before and after each change. The first time that it says it is done,
 * every library is mapped and relocated, and no constructor has run. */
bool loading_at_loader(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    int state = RT_CONSISTENT;

    if (program->loading.loader_state &&
        !space_read(program->space, program->loading.loader_state, &state, sizeof state, err))
        return false;
    if (program->loading.loader_state)
        space_follow_loader(program->space,
                            program->loading.loader_state - offsetof(struct r_debug, r_state),
                            state);
    if (state != RT_CONSISTENT)
        return true;

    bool is_first = !program->loading.has_libraries;
    program->loading.has_libraries = true;
    return loading_refresh(thread, is_first, err);
}

bool loading_at_resolver(struct thread *thread, struct site *site, struct error *err)
{
    site_list changed = {0};

    return resolve_and_arm(thread, site->address, &changed, err);
}

/* The agent's own, for the inferior calls that come before there is an agent. */
static void add_recovery(struct thread *via)
{
    const struct agent_header *header = agent_header();

    space_add_recovery(program_of(via)->space, &via->tracee, agent_code + header->inferior_call,
                       header->inferior_call_record - header->inferior_call);
}

static bool has_glob(const struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->region_count; i++)
        if (region_is_glob(catalog->regions[i]))
            return true;
    return false;
}

bool thread_load_program(struct thread *thread, bool is_running, struct error *err)
{
    struct program *program = program_of(thread);
    address_ranges gone = {0};

    program->loading.has_begun = true;
    program->loading.has_libraries = program->has_run_handler = program->may_be_in_handlers =
        is_running;
    /* Inferior calls need to know the modules, and the loading needs inferior calls. */
    if (!space_rescan(program->space, &thread->tracee, &gone, err))
        return false;
    add_recovery(thread);
    return (is_running || !run_has_probes(program->run) ||
            space_leave_gap_under_heap(program->space, &thread->tracee,
                                       has_glob(&program->run->catalog), err)) &&
           signals_learn_actions(thread, err) && loading_refresh(thread, is_running, err);
}
