#include "jumps.h"

#include "arch/patching.h"
#include "other_threads.h"
#include "window.h"

#include <stdlib.h>
#include <sys/param.h>

static const char too_near[] = "too many probes are too near each other";
static const char thread_is_there[] = "a thread is there at the moment";

/* The first site comes last: until its breakpoint is lifted, no thread gets past it. */
static bool put_back_breakpoints(struct thread *via, struct address_range range, struct error *err)
{
    struct program *program = program_of(via);
    struct address_range rest = {range.start + 1, range.end};

    each_site_in (site, program, range) {
        site->window = (struct address_range){0};
        site->stub = 0;
    }
    each_site_in (site, program, rest)
        if (!site_update(via, site, err))
            return false;
    return site_update(via, program_site(program, range.start), err);
}

static bool evict_borrower(struct thread *via, struct site *lender, struct error *err)
{
    uint64_t borrower = lender->borrower, trampoline = lender->address + ARCH_JUMP_BYTES;

    lender->borrower = 0;
    return !borrower || (patcher_demote(via, borrower, err) &&
                         threads_leave_trampoline(via, trampoline, lender->borrower_stub, err) &&
                         space_unpatch(program_of(via)->space, &via->tracee, trampoline, err));
}

/* Threads that are in the window's stub finish there. */
bool patcher_demote(struct thread *via, uint64_t address, struct error *err)
{
    struct address_range window = window_around(program_of(via), address);

    return !window.end ||
           (evict_borrower(via, program_site(program_of(via), window.start), err) &&
            space_put_breakpoint(program_of(via)->space, &via->tracee, window.start, err) &&
            put_back_breakpoints(via, window, err));
}

/* Two windows that overlap make one. */
static struct address_range with_neighbours(const struct program *program,
                                            struct address_range window)
{
    struct address_range first = window_around(program, window.start), whole = window;

    if (first.end)
        whole = (struct address_range){first.start, MAX(first.end, window.end)};
    each_site_in (site, program, window)
        whole.end = MAX(whole.end, site->window.end);
    return whole;
}

static bool make_stub(struct thread *via, struct address_range window, uint64_t *stub,
                      struct error *err)
{
    struct program *program = program_of(via);
    struct instruction moved = {0};
    struct code_buffer copy = {.redirect = site_past_breakpoint, .context = program};
    size_t room = (window.end - window.start) * ARCH_LONGEST_MOVE;

    each_site_in (site, program, window)
        room += site_copy_size(program, site->address);

    bool ok = space_room_for_stub(program->space, &via->tracee,
                                  space_module_at(program->space, window.start), room,
                                  &copy.address, err);
    for (uint64_t at = window.start; ok && at < window.end; at += moved.length)
        ok = site_copy(via, &copy, at, &moved, err);
    if (ok)
        arch_jump_back(&copy, &moved);
    ok = ok && space_add_stub(program->space, &via->tracee, &copy, err);
    *stub = copy.address;
    code_buffer_free(&copy);
    return ok;
}

static bool write_jump(struct thread *via, uint64_t address, size_t size, uint64_t target,
                       struct error *err)
{
    uint8_t code[ARCH_JUMP_BYTES];

    arch_encode_jump(code, size, address, target);
    return space_patch(program_of(via)->space, &via->tracee, address, code, size, err);
}

/* A trampoline in padding stays when the window goes, as a thread may be in it. */
static bool put_short_jump(struct thread *via, struct window window, uint64_t stub,
                           struct error *err)
{
    struct program *program = program_of(via);

    if (window.is_borrowed) {
        struct site *lender = program_site(program, window.trampoline - ARCH_JUMP_BYTES);
        lender->borrower = window.range.start;
        lender->borrower_stub = stub;
    } else {
        struct site *trampoline = program_add_site(program, window.trampoline);
        trampoline->trampoline_of = window.range.start;
        trampoline->stub = stub;
    }
    return write_jump(via, window.trampoline, ARCH_JUMP_BYTES, stub, err) &&
           write_jump(via, window.range.start, ARCH_SHORT_JUMP_BYTES, window.trampoline, err);
}

static bool put_jump(struct thread *via, struct window window, struct error *err)
{
    struct program *program = program_of(via);
    struct address_range rest = {window.range.start + 1, window.range.end};
    uint64_t stub = 0;

    if (!make_stub(via, window.range, &stub, err))
        return false;
    each_site_in (site, program, rest)
        if (!space_unpatch(program->space, &via->tracee, site->address, err))
            return false;
    if (!(window.trampoline ? put_short_jump(via, window, stub, err)
                            : write_jump(via, window.range.start, ARCH_JUMP_BYTES, stub, err)))
        return false;
    each_site_in (site, program, window.range)
        site->window = window.range;
    return true;
}

/* The loader turns a shadow stack on after it has loaded the libraries. */
bool jumps_may_move_calls(const struct thread *via, const struct site *site)
{
    struct error ignored;

    return !arch_has_shadow_stacks() ||
           (site->hits && arch_check_no_shadow_stack(via->tracee.tid, &ignored));
}

/* On failure with `why_not`, each of its sites has its breakpoint. */
static bool put_window(struct thread *via, struct window window, const char **why_not,
                       struct error *err)
{
    struct program *program = program_of(via);
    struct address_range range = window.range;

    /* Nobody can be in code that has only now been loaded, and a process that is being attached to
     * is stopped at PCs that are on record. */
    bool is_quiet =
        program->threads.count == 1 || space_module_at(program->space, range.start)->is_new;
    each_site_in (member, program, range)
        if (member->window.end && !patcher_demote(via, member->address, err))
            return false;
    program_add_site(program, range.start);
    if (!site_check_code(program, range.start, err) ||
        (!is_quiet && !space_put_breakpoint(program->space, &via->tracee, range.start, err)))
        return false;
    if (!is_quiet && !threads_are_clear(via, range))
        *why_not = thread_is_there;
    else if (put_jump(via, window, err))
        return true;
    else if (err->number)
        return false;
    else
        *why_not = "an instruction cannot be moved";
    return put_back_breakpoints(via, range, err);
}

static const char *obstacle_to(const struct thread *via, struct address_range window)
{
    uint64_t pc = tracee_pc(&via->tracee);

    if (window.end - window.start > LONGEST_WINDOW)
        return too_near;
    return !program_site(program_of(via), pc) && thread_is_in_the_way(via, pc, window)
               ? thread_is_there
               : NULL;
}

static bool can_lend(const struct thread *via, struct address_range lender,
                     struct address_range borrower)
{
    each_site_in (site, program_of(via), lender)
        if (site->borrower && site->borrower != borrower.start)
            return false;
    return (lender.end <= borrower.start || borrower.end <= lender.start) &&
           !obstacle_to(via, lender);
}

/* Moves enough code nearby for two long jumps to a stub, to have room for one to spare. */
static bool make_room_for_trampoline(struct thread *via, struct window *window, struct error *err)
{
    const struct program *program = program_of(via);
    struct address_range found = {0};

    while (window_find_lender(program, window->range.start, found.start, &found)) {
        struct address_range lender = with_neighbours(program, found);
        const char *why_not = NULL;
        if (lender.start != found.start || !can_lend(via, lender, window->range))
            continue;
        if (!put_window(via, (struct window){.range = lender}, &why_not, err))
            return false;
        if (!why_not) {
            window->trampoline = lender.start + ARCH_JUMP_BYTES;
            window->is_borrowed = true;
            break;
        }
    }
    return true;
}

bool jumps_promote(struct thread *via, struct site *site, bool may_be_short, const char **why_not,
                   struct error *err)
{
    struct program *program = program_of(via);
    struct window window;

    if (!window_find(program, site, jumps_may_move_calls(via, site), may_be_short, &window,
                     why_not))
        return site_update(via, site, err);

    uint64_t start = window.range.start;
    const char *no_room = *why_not;
    window.range = with_neighbours(program, window.range);
    if (window.range.end - window.range.start >= ARCH_JUMP_BYTES)
        window = (struct window){.range = window.range};
    *why_not =
        window.is_short && window.range.start != start ? too_near : obstacle_to(via, window.range);
    if (!*why_not && window.is_short && !window.trampoline) {
        if (!make_room_for_trampoline(via, &window, err))
            return false;
        *why_not = window.trampoline ? NULL : no_room;
    }
    return *why_not ? site_update(via, site, err) : put_window(via, window, why_not, err);
}

/* A predecessor that has no room either is bypassed in its turn. */
static bool bypass(struct thread *via, struct site *site, unsigned depth, struct error *err)
{
    enum { MOST_INSTRUCTIONS = 4 };
    struct program *program = program_of(via);
    address_list predecessors = {0};

    window_list_predecessors(program, site, &predecessors);
    site->is_bypassed |= predecessors.count > 0;

    bool ok = !predecessors.count || site->stub || site_make_stub(via, site, err);
    array_each (address, &predecessors) {
        const char *why_not = NULL;
        struct site *predecessor = program_add_site(program, *address);
        predecessor->window = window_around(program, *address);
        ok = ok && jumps_promote(via, predecessor, true, &why_not, err);
        if (!ok || !why_not || predecessor->window.end || predecessor->hook ||
            depth == MOST_INSTRUCTIONS)
            continue;
        predecessor->stub = 0; /* the next one leads past the site's breakpoint */
        ok = why_not == thread_is_there || bypass(via, predecessor, depth + 1, err);
    }
    array_free(&predecessors);
    return ok;
}

bool jumps_bypass(struct thread *via, struct site *site, struct error *err)
{
    return bypass(via, site, 1, err);
}

bool jumps_reset(struct thread *via, struct site *site, struct error *err)
{
    address_list predecessors = {0};
    bool ok = patcher_demote(via, site->address, err);

    if (site->is_bypassed)
        window_list_predecessors(program_of(via), site, &predecessors);
    site->stub = site->hits = 0;
    array_each (address, &predecessors) {
        struct site *predecessor = program_site(program_of(via), *address);
        ok = ok && (predecessor && predecessor->stub ? jumps_reset(via, predecessor, err)
                                                     : patcher_demote(via, *address, err));
    }
    array_free(&predecessors);
    return ok;
}
