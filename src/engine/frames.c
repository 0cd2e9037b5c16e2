/* Telling activations apart, and which of them a landing abandons. */
#include "private.h"

#include <sys/syscall.h>

struct goroutine {
    uint64_t g;
    uint64_t stack_low, stack_high;
};

/* A `g` begins with the bounds of its stack. */
static bool read_goroutine(const struct thread *thread, uint64_t g, struct goroutine *out)
{
    uint64_t bounds[2], sp = thread->tracee.regs.rsp;
    struct error ignored; /* then it is no g */

    if (!space_read(program_of(thread)->space, g, bounds, sizeof bounds, &ignored))
        return false;
    *out = (struct goroutine){g, bounds[0], bounds[1]};
    return bounds[0] <= sp && sp <= bounds[1] &&
           (bounds[1] - bounds[0]) >> LEDGER_GO_STACK_BITS <= 1;
}

/* Compiled Go keeps g in r14; assembly, and Go before 1.17, only in thread-local storage. */
static bool find_goroutine(const struct thread *thread, struct goroutine *out)
{
    const struct user_regs_struct *regs = &thread->tracee.regs;
    struct error ignored;
    uint64_t g = 0;

    return (space_read(program_of(thread)->space, regs->fs_base - sizeof g, &g, sizeof g,
                       &ignored) &&
            read_goroutine(thread, g, out)) ||
           read_goroutine(thread, regs->r14, out);
}

uint64_t frame_key(const struct thread *thread, const struct site *site, uint64_t address)
{
    struct goroutine goroutine;

    if (!site->is_go || !find_goroutine(thread, &goroutine))
        return address;
    return ledger_go_frame(goroutine.g, goroutine.stack_high - address);
}

bool frame_of(const struct thread *thread, const struct site *site, struct x86_value rule,
              uint64_t *key, struct error *err)
{
    if (!space_value(program_of(thread)->space, &thread->tracee, rule, key, err))
        return false;
    *key = frame_key(thread, site, *key);
    return true;
}

struct address_range frame_keys_of_goroutine(const struct thread *thread)
{
    struct goroutine goroutine;

    if (!find_goroutine(thread, &goroutine))
        return (struct address_range){0};
    return (struct address_range){ledger_go_frame(goroutine.g, (1U << LEDGER_GO_STACK_BITS) - 1),
                                  ledger_go_frame(goroutine.g, 0)};
}

/* A jump to a lower address changes stacks. Off the alternate signal stack, it abandons frames on
 * both; otherwise it is a switch of fibers, which abandons none. */
static bool frames_left_downwards(struct thread *thread, uint64_t from, uint64_t to,
                                  struct address_range left[2], struct error *err)
{
    uint64_t args[6] = {0};
    stack_t alternate = {0};

    if (!program_of(thread)->has_run_handler || !tracee_allows_any_call(thread->tracee.tid))
        return true;
    if (!space_system_call_with(program_of(thread)->space, &thread->tracee, SYS_sigaltstack, args,
                                1, &alternate, sizeof alternate, err))
        return false;

    uint64_t base = (uintptr_t)alternate.ss_sp;
    if (from - base < alternate.ss_size) {
        left[0] = (struct address_range){base, base + alternate.ss_size};
        left[1] = (struct address_range){0, to};
    }
    return true;
}

bool frames_left_by_jump(struct thread *thread, const uint64_t registers[X86_REGISTER_COUNT],
                         uint64_t to, bool may_switch, struct address_range left[2],
                         struct error *err)
{
    uint64_t from = registers[X86_RSP];

    left[0] = left[1] = (struct address_range){0};
    if (may_switch && !callers_include(program_of(thread)->space, registers, to))
        return true;
    to += may_switch ? 0 : LEDGER_LANDING_SLACK;
    if (to < from)
        return frames_left_downwards(thread, from, to, left, err);
    left[0] = (struct address_range){from, to};
    return true;
}

bool frames_left_at_landing(struct thread *thread, const struct site *site,
                            struct address_range left[2], struct error *err)
{
    uint64_t registers[X86_REGISTER_COUNT], to = 0;

    if (!space_value(program_of(thread)->space, &thread->tracee, site->landing, &to, err))
        return false;
    if (site->hook != HOOK_LANDING) {
        left[0] = frame_keys_of_goroutine(thread);
        left[1] = (struct address_range){0};
        if (site->hook == HOOK_GO_LANDING && left[0].end)
            left[0].end = frame_key(thread, site, to + LEDGER_LANDING_SLACK);
        return true;
    }
    for (enum x86_register name = 0; name < X86_REGISTER_COUNT; name++)
        registers[name] = tracee_register(&thread->tracee, name);
    return frames_left_by_jump(thread, registers, to, site->may_switch, left, err);
}

/* Calls of goroutines that the thread is not running may have gone on anywhere. */
static void give_up_other_goroutines(const struct thread *thread, struct ledger *ledger)
{
    if (!program_of(thread)->is_go || !ledger_is_open(ledger))
        return;

    struct address_range own = frame_keys_of_goroutine(thread);
    if (own.end) {
        ledger_unwind(ledger, 0, own.start, LEDGER_MOVED);
        ledger_unwind(ledger, own.end, LEDGER_NO_FRAME - 1, LEDGER_MOVED);
    }
}

void frames_finish(const struct thread *thread, struct ledger *ledger)
{
    give_up_other_goroutines(thread, ledger);
    ledger_finish(ledger, LEDGER_UNFINISHED);
}
