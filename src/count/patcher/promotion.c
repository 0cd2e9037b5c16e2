/* When a site gets its jump: at once, when its function first runs, or once it is hit often. */
#include "jumps.h"
#include "window.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_SITES_AT_ONCE = 1000,
    FEW_THREADS = 32, /* each of which must be found before a jump can go in */
    FIRST_CALLS_OF_A_BUSY_PAGE = 6,
    HITS_BEFORE_LIFTING = 8,
    HITS_THAT_ADD_UP = 64, /* to more noise than a ranking can bear */
    MOST_INSTRUCTIONS_PASSED = 4,
    HITS_WORTH_A_NOTE = 1 << 13,
};

static const char *row_of(const struct program *program, const struct site *site)
{
    array_each (probe, &site->probes)
        if (probe_op_has_region(probe->action.op))
            return program->run->catalog.rows.items[probe->action.region].name;
    return NULL;
}

/* Such as "0x1139 in sum", which the caller frees. */
static char *describe(const struct program *program, const struct site *site)
{
    const struct module *module = space_module_at(program->space, site->address);
    const struct body *body = image_body_at(module->image, site->address - module->bias);
    const char *name = row_of(program, site);

    if (!name)
        name = body ? body->name : image_facts(module->image)->path;
    return text_format("%#" PRIx64 " in %s", site->address - module->bias, name);
}

/* A return need not be seen at the return address itself, only before anything else happens. So its
 * probe moves on to where a jump fits, and the callee gains an instruction or two. */
static bool move_return_probe(struct thread *via, struct site *from, struct error *err)
{
    struct program *program = program_of(via);
    uint64_t address = from->address;

    for (unsigned i = 0;
         i < MOST_INSTRUCTIONS_PASSED && (address = window_next_instruction(program, address));
         i++) {
        struct site *site = program_add_site(program, address);
        const char *why_not = NULL;
        struct window window;
        if (site->hook)
            break;
        if ((window_find(program, site, jumps_may_move_calls(via, from), true, &window, &why_not) &&
             !why_not) ||
            site->probes.count) {
            if (!jumps_reset(via, site, err))
                return false;
            site->is_return_site = site->follows_return_site = true;
            site->hits = from->hits;
            from->is_return_site = false;
            return jumps_promote(via, site, true, &why_not, err) && site_update(via, from, err);
        }
    }
    return true;
}

static bool awaits_jump(const struct program *program, const struct site *site)
{
    return !site->window.end && window_suits(program, site);
}

static bool try_long_jump(struct thread *via, struct site *site, struct error *err)
{
    const char *why_not = NULL;

    return awaits_jump(program_of(via), site) ? jumps_promote(via, site, false, &why_not, err)
                                              : site_update(via, site, err);
}

static void tell_of_breakpoint(const struct program *program, const struct site *site,
                               const char *why)
{
    if (site->hits != HITS_WORTH_A_NOTE && (site->hits > 1 || !say_is_verbose()))
        return;

    char *place = describe(program, site);
    if (site->hits == HITS_WORTH_A_NOTE)
        say_note("the probe at %s is a breakpoint, since %s. It is hit often, which slows the "
                 "program and blurs the times around it",
                 place, why);
    else
        say_verbose("the probe at %s is a breakpoint: %s", place, why);
    free(place);
}

/* Programs make their commonest system calls through that function, too often for a stop. */
static bool do_without_syscall_function(struct thread *via, struct error *err)
{
    driver_stop_by_breakpoint(program_of(via));
    return program_want_hook(via, HOOK_SYSCALL_FUNCTION, false, err);
}

/* Tries every way to keep threads from the site's breakpoint. */
static bool promote(struct thread *via, struct site *site, struct error *err)
{
    struct program *program = program_of(via);
    const char *why_not = NULL;

    if (!awaits_jump(program, site))
        return true;
    if (!jumps_promote(via, site, true, &why_not, err))
        return false;
    if (!why_not)
        return true;
    if (site->hook == HOOK_SYSCALL_FUNCTION && !site->probes.count)
        return do_without_syscall_function(via, err);
    if (site->hits >= HITS_THAT_ADD_UP && site->is_return_site && !site->follows_return_site &&
        !site->probes.count && !site->hook && !move_return_probe(via, site, err))
        return false;
    if (!window_suits(program, site))
        return true;
    tell_of_breakpoint(program, site, why_not);
    return site->hits >= HITS_WORTH_A_NOTE || site_has_hook_in_stub(program, site) ||
           jumps_bypass(via, site, err);
}

bool patcher_arm(struct thread *thread, const site_list *sites, struct error *err)
{
    struct program *program = program_of(thread);

    if (!driver_follow_loading(thread, err))
        return false;
    if (program->must_be_left)
        return true;
    array_each (site, sites) {
        bool is_fresh = space_module_at(program->space, (*site)->address)->is_new;
        if (!is_fresh && !jumps_reset(thread, *site, err))
            return false;
        (*site)->stub = 0;
        program->run->engines.has_used_wanted |= (*site)->probes.count > 0;
    }
    /* Of thousands of functions, most never run. So each waits for its first call. */
    array_each (site, sites) {
        (*site)->is_untried = sites->count > MOST_SITES_AT_ONCE && !(*site)->hook;
        if (!((*site)->is_untried ? site_update : try_long_jump)(thread, *site, err))
            return false;
    }
    array_each (site, sites)
        if (!(*site)->is_untried && !promote(thread, *site, err))
            return false;
    return true;
}

static void list_untried(const struct program *program, struct address_range range, site_list *out)
{
    each_site_in (site, program, range) {
        if (site->is_untried) {
            site->is_untried = false;
            array_push(out, site);
        }
    }
}

/* Counts a first call in the site's page. With other threads to look out for, a jump costs too much
 * to be made on a guess. */
static bool is_page_busy(struct program *program, const struct site *site)
{
    struct sums *calls = &program->patcher->first_calls;
    size_t row = sums_add(calls, site->address / MEMORY_PAGE, 1);

    return calls->rows.items[row].amount >= FIRST_CALLS_OF_A_BUSY_PAGE &&
           program->threads.count == 1;
}

static bool is_lone_return(const struct program *program, const struct module *module,
                           const struct site *site)
{
    struct instruction insn;

    return awaits_jump(program, site) && module_decode(module, site->address, &insn) &&
           insn.kind == INSN_RETURN;
}

/* A stop costs as much as the jumps of several small functions. So where many have had their first
 * call, the rest of the page does not wait for theirs, nor for hits before it is bypassed. */
static bool take_first_call(struct thread *thread, struct site *first, struct error *err)
{
    struct program *program = program_of(thread);
    const struct module *module = space_module_at(program->space, first->address);
    uint64_t page = first->address / MEMORY_PAGE * MEMORY_PAGE;
    bool is_busy = is_page_busy(program, first), ok = true;
    site_list sites = {0};

    list_untried(program, module_function_at(module, first->address), &sites);
    if (is_busy)
        list_untried(program, (struct address_range){page, page + MEMORY_PAGE}, &sites);
    first->is_untried = false;
    space_begin_batch(program->space);
    array_each (site, &sites)
        ok = ok && try_long_jump(thread, *site, err);
    array_each (site, &sites)
        if (is_busy && is_lone_return(program, module, *site))
            ok = ok && jumps_bypass(thread, *site, err);
    space_end_batch(program->space);
    array_free(&sites);
    return ok;
}

/* A return site that has to stay a breakpoint may lie on a hot path, and be needed only once.
 * Only a stopped thread's frames can be looked at. */
static bool lift_if_idle(struct thread *thread, struct site *site, struct error *err)
{
    struct program *program = program_of(thread);

    if (!site->is_return_site || site->follows_return_site || site->probes.count ||
        site->window.end || site->hits % HITS_BEFORE_LIFTING || program->threads.count > 1 ||
        driver_may_return_to(thread, site->address))
        return true;
    driver_forget_return(program, site->address);
    site->is_return_site = false;
    return site_update(thread, site, err);
}

/* When the handler comes to run, the thread is stopped for its signal, and no jump can be made. */
static bool hook_sigreturn_early(struct thread *via, struct error *err)
{
    struct program *program = program_of(via);

    if (program_wants_hook(program, HOOK_SIGRETURN) || !needs_sigreturn_hook(via))
        return true;
    program->sites.wanted_hooks |= 1U << HOOK_SIGRETURN;
    array_each (address, &program->sites.on_demand) {
        struct site *site = program_site(program, *address);
        if (site->hook == HOOK_SIGRETURN && !promote(via, site, err))
            return false;
    }
    return true;
}

bool patcher_after_hook(struct thread *thread, const struct site *site, struct error *err)
{
    bool ok = hook_sigreturn_early(thread, err);

    driver_after_hook(thread, site);
    return ok;
}

/* Promoting is tried again whenever the hits have doubled, as the obstacle may have gone. */
bool patcher_hit_site(struct thread *thread, struct site *site, bool is_replay, struct error *err)
{
    if (site->is_untried && !is_replay && !take_first_call(thread, site, err))
        return false;
    if (site->hook && !patcher_after_hook(thread, site, err))
        return false;
    if (window_suits(program_of(thread), site)) {
        driver_note_breakpoint(thread, site, ++site->hits >= HITS_THAT_ADD_UP);
        if (!is_replay && !(site->hits & (site->hits - 1)) && !promote(thread, site, err))
            return false;
        if (!lift_if_idle(thread, site, err))
            return false;
    }
    return site_step_over(thread, site, is_replay, err);
}

bool patcher_watch_return(struct thread *thread, uint64_t address, bool *has_probe,
                          struct error *err)
{
    struct program *program = program_of(thread);
    struct site *site = program_site(program, address);

    *has_probe = site || site_can_be_at(program, address);
    if (!*has_probe || (site && site->is_return_site))
        return true;
    site = program_add_site(program, address);
    if (!jumps_reset(thread, site, err))
        return false;
    site->is_return_site = true;
    return (program->threads.count <= FEW_THREADS ? promote : site_update)(thread, site, err);
}
