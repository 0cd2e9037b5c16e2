/* Taking out the patches of a tracer that has died, by its journal.
 *
 * Stubs and shared memory stay mapped, and threads keep their states, as they may be in a stub. */
#include "linux/space/takeover.h"
#include "linux/space/journal.h"
#include "linux/space/patches.h"
#include "linux/space/shared_memory.h"
#include "linux/tracee/inferior_call.h"
#include "linux/tracee/pause.h"
#include "memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef ARRAY(const struct patch *) patch_list;

struct left_patches {
    struct map breakpoints; /* by address */
    patch_list jumps;
    patch_list half_written; /* jumps that were taking a breakpoint's place, or giving it theirs */
};

struct left_process {
    pid_t pid;
    uint64_t exec_id;
    const struct left_patches *patches;
    bool is_journaled;
};

struct remains {
    struct map sets; /* of struct left_patches, by number */
    ARRAY(struct left_process) processes;
    struct map listed_pids;
    bool has_live_process;
};

/* ---- What was left ---- */

static void list_process(struct remains *remains, struct left_process process)
{
    if (map_get(&remains->listed_pids, (uint64_t)process.pid))
        return;
    map_put(&remains->listed_pids, (uint64_t)process.pid, remains);
    array_push(&remains->processes, process);
}

static bool read_remains(struct remains *remains, struct error *err)
{
    size_t count = 0;
    const struct journal_entry *entries = journal_read(&count);

    if (!entries)
        return error_from_errno(err, "cannot read the list of probes");
    for (const struct journal_entry *entry = entries; entry < entries + count; entry++) {
        if (!entry->set)
            continue;

        struct left_patches *set = map_get(&remains->sets, entry->set);
        if (!set) {
            set = must_alloc(1, sizeof *set);
            map_put(&remains->sets, entry->set, set);
        }
        if (entry->pid)
            list_process(remains, (struct left_process){entry->pid, entry->exec_id, set, true});
        else if (patch_is_breakpoint(&entry->patch))
            map_put(&set->breakpoints, entry->patch.address, (void *)&entry->patch);
        else
            array_push(&set->jumps, &entry->patch);
    }
    map_each (entry, &remains->sets) {
        struct left_patches *set = entry->value;
        array_each (jump, &set->jumps)
            if (map_get(&set->breakpoints, (*jump)->address))
                array_push(&set->half_written, *jump);
    }
    return true;
}

static void free_remains(struct remains *remains)
{
    map_each (entry, &remains->sets) {
        struct left_patches *set = entry->value;
        map_free(&set->breakpoints);
        array_free(&set->jumps);
        array_free(&set->half_written);
        free(set);
    }
    map_free(&remains->sets);
    array_free(&remains->processes);
    map_free(&remains->listed_pids);
}

/* A thread of the process, or 0 if it has ended or is another program by now. */
static pid_t live_thread(const struct left_process *process)
{
    tid_list threads = {0};
    struct error ignored; /* it has ended */
    pid_t found = journal_exec_id(process->pid) == process->exec_id ? process->pid : 0;

    if (!found && proc_threads(process->pid, &threads, &ignored))
        array_each (tid, &threads)
            if (!found && journal_exec_id(*tid) == process->exec_id)
                found = *tid;
    array_free(&threads);
    return found;
}

/* The tracer may not have heard of the last forks. */
static void list_children(struct remains *remains, struct left_process parent)
{
    tid_list children = {0};

    proc_child_processes(parent.pid, &children);
    array_each (child, &children)
        list_process(remains, (struct left_process){*child, parent.exec_id, parent.patches, false});
    array_free(&children);
}

/* ---- Writing ---- */

static bool undo_breakpoints(const struct process_memory *memory,
                             const struct left_patches *patches, struct error *err)
{
    /* No thread runs what follows a breakpoint, so that goes first. */
    array_each (jump, &patches->half_written) {
        struct patch rest = **jump;
        memcpy(rest.code, ARCH_BREAKPOINT, ARCH_BREAKPOINT_BYTES);
        memcpy(rest.original, ARCH_BREAKPOINT, ARCH_BREAKPOINT_BYTES);
        if (!patch_undo(memory, memory->pid, &rest, err))
            return false;
    }
    map_each (entry, &patches->breakpoints)
        if (!patch_undo(memory, memory->pid, entry->value, err))
            return false;
    return true;
}

static void take_out_breakpoints(const struct left_process *process)
{
    pid_t tid = process->patches->breakpoints.count ? live_thread(process) : 0;
    struct error ignored; /* the take-over tries again, and tells */
    struct process_memory memory;

    if (!tid || !process_memory_open(&memory, tid, &ignored))
        return;
    undo_breakpoints(&memory, process->patches, &ignored);
    close(memory.fd);
}

void space_take_out_breakpoints(void)
{
    struct remains remains = {0};
    struct error ignored; /* the take-over tries again, and tells */

    read_remains(&remains, &ignored);
    for (size_t done = 0, searched = 0; searched < remains.processes.count; searched++) {
        for (; done < remains.processes.count; done++)
            take_out_breakpoints(&remains.processes.items[done]);

        struct left_process parent = remains.processes.items[searched];
        if (parent.patches->breakpoints.count && live_thread(&parent))
            list_children(&remains, parent);
    }
    free_remains(&remains);
}

static bool holds_any(const struct process_memory *memory, const struct left_patches *patches)
{
    array_each (jump, &patches->jumps)
        if (process_memory_holds(memory, (*jump)->address, (*jump)->code, (*jump)->size))
            return true;
    map_each (entry, &patches->breakpoints)
        if (process_memory_holds(memory, entry->key, ARCH_BREAKPOINT, ARCH_BREAKPOINT_BYTES))
            return true;
    return false;
}

/* ---- Threads that are in the way ---- */

static void undo_trap(struct paused_thread *thread, const struct left_patches *patches)
{
    struct error ignored; /* it has been killed */
    uint64_t address = arch_breakpoint_address(tracee_pc(&thread->tracee));
    siginfo_t info;

    if (thread->signal == SIGTRAP && map_get(&patches->breakpoints, address) &&
        tracee_signal_info(&thread->tracee, &info, &ignored) && arch_is_breakpoint_signal(&info)) {
        tracee_set_pc(&thread->tracee, address);
        thread->signal = 0;
    }
}

/* A thread in a trampoline has done nothing since the short jump that led there. */
static void leave_trampolines(paused_threads *threads, const struct left_patches *patches)
{
    struct map sources = {0};

    array_each (jump, &patches->jumps) {
        uint64_t target = patch_jump_target(*jump, true);
        if (target)
            map_put(&sources, target, (void *)*jump);
    }
    array_each (thread, threads) {
        struct tracee *tracee = &thread->tracee;
        const struct patch *source = NULL;
        for (size_t hops = 0;
             hops < sources.count && (int64_t)regs_system_call(&tracee->regs) < 0 &&
             (source = map_get(&sources, tracee_pc(tracee)));
             hops++)
            tracee_set_pc(tracee, source->address);
    }
    map_free(&sources);
}

/* ---- A process ---- */

static bool undo_all(const struct tracee *via, const struct left_patches *patches,
                     struct error *err)
{
    struct process_memory memory;

    if (!process_memory_open(&memory, via->tid, err))
        return false;
    memory.batch = &(struct page_copy){0};

    bool ok = undo_breakpoints(&memory, patches, err);
    array_each (jump, &patches->jumps)
        ok = ok && patch_undo(&memory, via->tid, *jump, err);
    close(memory.fd);
    return ok;
}

/* A child that is forked meanwhile is paused too, and has a memory of its own. */
static bool restore_paused(paused_threads *threads, const struct left_process *process,
                           struct error *err)
{
    struct map restored = {0};
    bool ok = true;

    leave_trampolines(threads, process->patches);
    array_each (thread, threads) {
        undo_trap(thread, process->patches);
        tracee_restore_held_mask(&thread->tracee);
        if (!ok || map_get(&restored, (uint64_t)thread->pid) ||
            journal_exec_id(thread->tracee.tid) != process->exec_id)
            continue;
        map_put(&restored, (uint64_t)thread->pid, thread);
        ok = undo_all(&thread->tracee, process->patches, err);
    }
    map_free(&restored);
    return ok;
}

static bool restore(const struct left_process *process, pid_t tid, struct error *err)
{
    paused_threads threads = {0};
    struct process_memory memory;

    if (!process_memory_open(&memory, tid, err))
        return false;

    bool has_patches = holds_any(&memory, process->patches);
    close(memory.fd);

    bool ok = !has_patches || (tracee_pause_process(process->pid, &threads, err) &&
                               restore_paused(&threads, process, err));
    tracee_release_process(&threads);
    return ok;
}

/* This shows only until it is reaped. */
static bool has_died_of_trap(pid_t pid)
{
    enum { EXIT_CODE_FIELD = 52 };
    int status = (int)proc_stat_number(pid, 0, EXIT_CODE_FIELD);

    return WIFSIGNALED(status) && WTERMSIG(status) == SIGTRAP;
}

static bool take_over(struct remains *remains, struct left_process process, struct error *err)
{
    enum { MOST_ATTEMPTS = 64 };
    pid_t tid = live_thread(&process);
    struct error why = {.text = "its memory cannot be read"};
    bool ok = false;

    /* It fails if that thread ends meanwhile, though the others may not. */
    for (int attempt = 0; tid && !ok && attempt < MOST_ATTEMPTS; attempt++) {
        ok = restore(&process, tid, &why);
        list_children(remains, process);
        tid = live_thread(&process);
        if (!ok && why.number != ESRCH && why.number != ENOENT)
            break;
    }
    if (!tid && !proc_status_value(process.pid, "VmSize")) /* it has ended, or is ending */
        return !process.is_journaled || !has_died_of_trap(process.pid) ||
               error_set(err, "process %d has died at a breakpoint", process.pid);
    remains->has_live_process = true;

    bool is_another_program = !tid && (!process.is_journaled || journal_exec_id(process.pid));
    return ok || is_another_program ||
           error_set(err, "process %d keeps its probes: %s", process.pid, why.text);
}

bool space_take_over(struct error *err)
{
    struct remains remains = {0};
    struct error later;
    bool ok = read_remains(&remains, err);

    for (size_t i = 0; i < remains.processes.count; i++)
        ok &= take_over(&remains, remains.processes.items[i], ok ? err : &later);
    ok = ok && (remains.has_live_process ||
                error_set(err, "the program has ended, perhaps at a breakpoint"));
    free_remains(&remains);
    return ok;
}

/* ---- Afterwards ---- */

bool space_was_taken_over(const struct space *space, pid_t tid, const uint64_t *pcs, size_t count)
{
    struct error ignored; /* it has ended */
    struct maps maps;
    bool was = false;

    if (!maps_read(tid, &maps, &ignored))
        return false;
    array_each (mapping, &maps.mappings)
        was |= text_starts_with(mapping->name, "/memfd:" SHARED_MEMORY_NAME " ");
    maps_free(&maps);
    for (size_t i = 0; i < count; i++)
        was = was && space_module_at(space, pcs[i]);
    array_each (segment, &space->code)
        was = was &&
              !space_code_differs(space, &space->modules.items[segment->module], segment->range);
    return was;
}
