/* Turning a site's breakpoint into a jump and back. */
#include "private.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const char too_near[] = "too many probes are too near each other";
static const char thread_is_there[] = "a thread is there at the moment";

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

static bool evict_guest(struct thread *via, struct site *host, struct error *err)
{
    uint64_t guest = host->guest, trampoline = host->address + ARCH_JUMP_BYTES;

    host->guest = 0;
    return !guest || (patcher_demote(via, guest, err) &&
                      bystanders_leave_trampoline(via, trampoline, host->guest_stub, err) &&
                      space_unpatch(program_of(via)->space, &via->tracee, trampoline, err));
}

/* Threads that are in the window's stub finish there. */
bool patcher_demote(struct thread *via, uint64_t address, struct error *err)
{
    struct address_range window = patch_window_around(program_of(via), address);

    return !window.end ||
           (evict_guest(via, program_site(program_of(via), window.start), err) &&
            space_put_breakpoint(program_of(via)->space, &via->tracee, window.start, err) &&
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

uint64_t patch_past_trampoline(const struct program *program, uint64_t pc)
{
    const struct site *site = program_site(program, pc),
                      *host = program_site(program, pc - ARCH_JUMP_BYTES);

    if (host && host->guest)
        return host->guest_stub;
    return site && site->trampoline_of ? site->stub : pc;
}

static bool put_long_jump(struct thread *via, uint64_t address, uint64_t target, struct error *err)
{
    uint8_t jump[ARCH_JUMP_BYTES] = {X86_LONG_JUMP};
    uint32_t distance = (uint32_t)(target - address - ARCH_JUMP_BYTES);

    memcpy(jump + 1, &distance, sizeof distance);
    return space_patch(program_of(via)->space, &via->tracee, address, jump, sizeof jump, err);
}

/* A trampoline in padding stays when the window goes, as a thread may be in it. */
static bool put_short_jump(struct thread *via, struct window window, uint64_t stub,
                           struct error *err)
{
    enum { SHORT_JUMP = 0xeb };
    struct program *program = program_of(via);
    uint8_t jump[] = {SHORT_JUMP,
                      (uint8_t)(window.trampoline - window.range.start - SHORT_JUMP_BYTES)};

    if (window.is_guest) {
        struct site *host = program_site(program, window.trampoline - ARCH_JUMP_BYTES);
        host->guest = window.range.start;
        host->guest_stub = stub;
    } else {
        struct site *trampoline = program_add_site(program, window.trampoline);
        trampoline->trampoline_of = window.range.start;
        trampoline->stub = stub;
    }
    return put_long_jump(via, window.trampoline, stub, err) &&
           space_patch(program_of(via)->space, &via->tracee, window.range.start, jump, sizeof jump,
                       err);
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
                            : put_long_jump(via, window.range.start, stub, err)))
        return false;
    each_site_in (site, program, window.range)
        site->window = window.range;
    return true;
}

/* The loader turns a shadow stack on after it has loaded the
 * libraries. */
bool patch_may_move_calls(const struct thread *via, const struct site *site)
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
    if (!is_quiet && !bystanders_are_clear(via, range))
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
    return !program_site(program_of(via), pc) && bystander_is_in_the_way(via, pc, window)
               ? thread_is_there
               : NULL;
}

static bool can_host(const struct thread *via, struct address_range host,
                     struct address_range guest)
{
    each_site_in (site, program_of(via), host)
        if (site->guest && site->guest != guest.start)
            return false;
    return (host.end <= guest.start || guest.end <= host.start) && !obstacle_to(via, host);
}

/* Moves ten bytes of code nearby to a stub, to have five to spare. */
static bool make_room_for_trampoline(struct thread *via, struct window *window, struct error *err)
{
    const struct program *program = program_of(via);
    struct address_range found = {0};

    while (window_find_host(program, window->range.start, found.start, &found)) {
        struct address_range host = with_neighbours(program, found);
        const char *why_not = NULL;
        if (host.start != found.start || !can_host(via, host, window->range))
            continue;
        if (!put_window(via, (struct window){.range = host}, &why_not, err))
            return false;
        if (!why_not) {
            window->trampoline = host.start + ARCH_JUMP_BYTES;
            window->is_guest = true;
            break;
        }
    }
    return true;
}

bool patch_promote(struct thread *via, struct site *site, bool may_be_short, const char **why_not,
                   struct error *err)
{
    struct program *program = program_of(via);
    struct window window;

    if (!window_find(program, site, patch_may_move_calls(via, site), may_be_short, &window,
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

/* A feeder that has no room either is bypassed in its turn. */
static bool bypass(struct thread *via, struct site *site, unsigned depth, struct error *err)
{
    enum { MOST_INSTRUCTIONS = 4 };
    struct program *program = program_of(via);
    address_list feeders = {0};

    window_list_feeders(program, site, &feeders);
    site->is_bypassed |= feeders.count > 0;

    bool ok = !feeders.count || site->stub || site_make_stub(via, site, err);
    array_each (address, &feeders) {
        const char *why_not = NULL;
        struct site *feeder = program_add_site(program, *address);
        feeder->window = patch_window_around(program, *address);
        ok = ok && patch_promote(via, feeder, true, &why_not, err);
        if (!ok || !why_not || feeder->window.end || feeder->hook || depth == MOST_INSTRUCTIONS)
            continue;
        feeder->stub = 0; /* the next one leads past the site's breakpoint */
        ok = why_not == thread_is_there || bypass(via, feeder, depth + 1, err);
    }
    array_free(&feeders);
    return ok;
}

bool patch_bypass(struct thread *via, struct site *site, struct error *err)
{
    return bypass(via, site, 1, err);
}

bool patch_reset(struct thread *via, struct site *site, struct error *err)
{
    address_list feeders = {0};
    bool ok = patcher_demote(via, site->address, err);

    if (site->is_bypassed)
        window_list_feeders(program_of(via), site, &feeders);
    site->stub = site->hits = 0;
    array_each (address, &feeders) {
        struct site *feeder = program_site(program_of(via), *address);
        ok = ok && (feeder && feeder->stub ? patch_reset(via, feeder, err)
                                           : patcher_demote(via, *address, err));
    }
    array_free(&feeders);
    return ok;
}
