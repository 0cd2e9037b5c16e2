/* What the tracer does when a thread reaches a hook. */
#include "count/engine/private.h"
#include "search.h"

#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

void program_leave_before_untraced_task(struct program *program, uint64_t pc)
{
    const struct module *module = space_module_at(program->space, pc);

    if (module && hooks_is_sanitizer(module->image))
        say_note("LeakSanitizer cannot work in a traced program, so a program is measured only "
                 "until its leak check begins; ASAN_OPTIONS=detect_leaks=0 turns that off");
    else
        run_note_lack(program->run,
                      "what a program did once it started a task that cannot be traced");
    program->must_be_left = true;
}

static bool has_code_in(const struct space *space, struct address_range range)
{
    size_t before = array_count_up_to(&space->code, range.end - 1);

    return before && space->code.items[before - 1].range.end > range.start;
}

/* What it writes could land in a jump of ours, or be missing from a copy. */
static void leave_before_code_is_rewritten(struct thread *thread, struct system_call call)
{
    struct program *program = program_of(thread);
    bool protects = call.number == SYS_mprotect || call.number == SYS_pkey_mprotect;
    struct address_range changed = {call.args[0],
                                    call.args[0] + roundup(call.args[1], MEMORY_PAGE)};
    struct error flaw;

    if (!protects || !(call.args[2] & PROT_WRITE) || !changed.end ||
        program->run->engines.wanted->watches_code || !has_code_in(program->space, changed))
        return;
    map_each (entry, &program->space->patches)
        program->must_be_left |= range_holds(changed, entry->key);
    if (program->must_be_left) {
        error_set(&flaw,
                  "the measuring ended early, as the program made code with probes in it writable");
        catalog_note_flaw(&program->run->catalog, &flaw);
    }
}

/* After a breakpoint, putting SIGTRAP's action back takes a system call that the filter may kill
 * for. */
static void leave_before_filter(struct thread *thread, struct system_call call)
{
    struct error flaw;
    bool installs = call.number == SYS_seccomp
                        ? (uint32_t)call.args[0] <= SECCOMP_SET_MODE_FILTER
                        : call.number == SYS_prctl && (uint32_t)call.args[0] == PR_SET_SECCOMP;

    if (!installs || !thread->process->actions[SIGTRAP].handler ||
        tracee_can_suspend_filter(thread->tracee.tid))
        return;
    error_set(&flaw, "the measuring ended early, as the program handles SIGTRAP and installs a "
                     "seccomp filter; with sudo, fnstat can suspend the filter");
    catalog_note_flaw(&program_of(thread)->run->catalog, &flaw);
    program_of(thread)->must_be_left = true;
}

struct system_call thread_system_call(const struct thread *thread, const struct site *site)
{
    const cpu_registers *regs = &thread->tracee.regs;

    return site && site->hook == HOOK_SYSCALL_FUNCTION ? system_call_of_wrapper(regs)
                                                       : system_call_next(regs);
}

bool thread_run_hook(struct thread *thread, struct site *site, struct error *err)
{
    struct system_call call = thread_system_call(thread, site);

    switch (site->hook) {
    case HOOK_LOADER: /* reading debug data is when we are most likely to be killed */
        return tracee_flush(&thread->tracee, err) && loading_at_loader(thread, err);
    case HOOK_RESOLVER:
        return tracee_flush(&thread->tracee, err) && loading_at_resolver(thread, site, err);
    case HOOK_SYSCALL_FUNCTION:
    case HOOK_SIGNAL_CALL:
    case HOOK_SIGRETURN:
    case HOOK_PROTECT:
    case HOOK_CLONE:
    case HOOK_FILTER:
        if (call.number == SYS_clone && (call.args[0] & CLONE_UNTRACED))
            program_leave_before_untraced_task(program_of(thread), site->address);
        leave_before_filter(thread, call);
        leave_before_code_is_rewritten(thread, call);
        return signals_at_system_call(thread, call, err);
    default:
        return true; /* the rest are the engine's business */
    }
}
