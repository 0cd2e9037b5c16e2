/* Turning a site's breakpoint into a jump and back. */
#include "private.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The first site at or after an address and before `end`, or NULL. */
static struct site *next_site(const struct program *program, uint64_t address, uint64_t end)
{
    for (; address < end; address++)
        if (program_site(program, address))
            return program_site(program, address);
    return NULL;
}

#define each_site_in(each, program, range)                                                         \
    for (struct site * (each) = next_site(program, (range).start, (range).end); each;              \
         (each) = next_site(program, (each)->address + 1, (range).end))

/* A site that is new does not know yet that it is in a window. */
struct address_range patch_window_around(const struct program *program, uint64_t address)
{
    for (uint64_t at = address; at > address - LONGEST_WINDOW; at--) {
        const struct site *site = program_site(program, at);
        if (site && site->window.end)
            return address < site->window.end ? site->window : (struct address_range){0};
    }
    return (struct address_range){0};
}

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

/* Threads that are in the window's stub finish there. */
bool jump_demote(struct thread *via, uint64_t address, struct error *err)
{
    struct address_range window = patch_window_around(program_of(via), address);

    return !window.end ||
           (space_put_breakpoint(program_of(via)->space, &via->tracee, window.start, err) &&
            put_back_breakpoints(via, window, err));
}

/* Two windows that overlap make one. */
static struct address_range with_neighbours(const struct program *program,
                                            struct address_range window)
{
    struct address_range first = patch_window_around(program, window.start), whole = window;

    if (first.end)
        whole = (struct address_range){first.start, MAX(first.end, window.end)};
    each_site_in (site, program, window)
        whole.end = MAX(whole.end, site->window.end);
    return whole;
}

static uint64_t past_breakpoint(const void *program, uint64_t address)
{
    const struct site *site = program_site(program, address);

    return site && site->is_bypassed && site->stub ? site->stub : address;
}

static bool make_stub(struct thread *via, struct address_range window, uint64_t *stub,
                      struct error *err)
{
    struct program *program = program_of(via);
    struct x86_instruction moved = {0};
    struct x86_copy copy = {.redirect = past_breakpoint, .context = program};
    size_t room = (window.end - window.start) * X86_LONGEST_MOVE;

    each_site_in (site, program, window)
        room += site_copy_size(program, site->address);

    bool ok = space_room_for_stub(program->space, &via->tracee,
                                  space_module_at(program->space, window.start), room,
                                  &copy.address, err);
    for (uint64_t at = window.start; ok && at < window.end; at += moved.length)
        ok = site_copy(via, &copy, at, &moved, err);
    if (ok)
        x86_jump_back(&copy, &moved);
    ok = ok && space_add_stub(program->space, &via->tracee, &copy, err);
    *stub = copy.address;
    x86_copy_free(&copy);
    return ok;
}

static bool put_jump(struct thread *via, struct address_range window, struct error *err)
{
    struct program *program = program_of(via);
    struct address_range rest = {window.start + 1, window.end};
    uint8_t jump[X86_LONG_JUMP_BYTES] = {X86_LONG_JUMP};
    uint64_t stub = 0;

    if (!make_stub(via, window, &stub, err))
        return false;
    each_site_in (site, program, rest)
        if (!space_unpatch(program->space, &via->tracee, site->address, err))
            return false;

    uint32_t distance = (uint32_t)(stub - window.start - X86_LONG_JUMP_BYTES);
    memcpy(jump + 1, &distance, sizeof distance);
    if (!space_patch(program->space, &via->tracee, window.start, jump, sizeof jump, err))
        return false;
    each_site_in (site, program, window)
        site->window = window;
    return true;
}

/* Whether a moved call can do no harm. The loader turns a shadow stack on after it has loaded the
 * libraries. */
static bool may_move_calls(const struct thread *via, const struct site *site)
{
    struct error ignored;

    return !shadow_stacks_are_possible() ||
           (site->hits && shadow_stack_check_absent(via, &ignored));
}

bool patch_promote(struct thread *via, struct site *site, const char **why_not, struct error *err)
{
    struct program *program = program_of(via);
    struct address_range window;

    if (!window_find(program, site, may_move_calls(via, site), &window, why_not))
        return site_update(via, site, err);
    window = with_neighbours(program, window);
    if (window.end - window.start > LONGEST_WINDOW)
        *why_not = "too many probes are too near each other";
    else if (!program_site(program, via->tracee.regs.rip) &&
             bystander_is_in_the_way(via, via->tracee.regs.rip, window))
        *why_not = "a thread is there at the moment";
    if (*why_not)
        return site_update(via, site, err);

    /* Nobody can be in code that has only now been loaded, and a process that is being attached to
     * is stopped at PCs that are on record. */
    bool is_quiet =
        program->threads.count == 1 || space_module_at(program->space, window.start)->is_new;
    each_site_in (member, program, window)
        if (member->window.end && !jump_demote(via, member->address, err))
            return false;
    program_add_site(program, window.start);
    if (!site_check_code(program, window.start, err) ||
        (!is_quiet && !space_put_breakpoint(program->space, &via->tracee, window.start, err)))
        return false;
    if (!is_quiet && !bystanders_are_clear(via, window))
        *why_not = "a thread is there at the moment";
    else if (put_jump(via, window, err))
        return true;
    else if (err->number)
        return false;
    else
        *why_not = "an instruction cannot be moved";
    return put_back_breakpoints(via, window, err);
}

bool patch_bypass(struct thread *via, struct site *site, struct error *err)
{
    struct program *program = program_of(via);
    address_list feeders = {0};
    bool ok = site->stub || site_make_stub(via, site, err);

    window_list_feeders(program, site, &feeders);
    site->is_bypassed |= ok && feeders.count;
    array_each (address, &feeders) {
        const char *why_not = NULL;
        struct site *feeder = program_add_site(program, *address);
        feeder->window = patch_window_around(program, *address);
        ok = ok && patch_promote(via, feeder, &why_not, err);
    }
    array_free(&feeders);
    return ok;
}

bool patch_reset(struct thread *via, struct site *site, struct error *err)
{
    address_list feeders = {0};
    bool ok = jump_demote(via, site->address, err);

    if (site->is_bypassed)
        window_list_feeders(program_of(via), site, &feeders);
    array_each (address, &feeders)
        ok = ok && jump_demote(via, *address, err);
    array_free(&feeders);
    site->stub = site->hits = 0;
    return ok;
}
