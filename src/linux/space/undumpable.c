#include "linux/space/undumpable.h"

#include "linux/space/inferior_calls.h"
#include "memory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

bool space_is_denied(pid_t tid)
{
    char *path = text_format("/proc/%d/exe", tid), first = 0;
    bool is_denied = readlink(path, &first, 1) < 0 && errno == EACCES;

    free(path);
    return is_denied;
}

/* With no memory to search, there is the instruction that has just made the child. */
static bool call(struct space *space, struct tracee *via, long number, const uint64_t args[6],
                 struct error *err)
{
    uint64_t gadget = space->memory.fd == SPACE_NOT_YET_OPEN ? tracee_pc(via) - ARCH_SYSCALL_BYTES
                                                             : system_call_gadget(space);

    return system_call_at(via, gadget, NULL, number, args, NULL, err);
}

static bool set_dumpable(struct space *space, struct tracee *via, bool dumpable, struct error *err)
{
    return call(space, via, SYS_prctl, (uint64_t[6]){PR_SET_DUMPABLE, dumpable}, err);
}

/* The kernel asks this too of a tracer, so where it does not hold, being dumpable is of no use. */
static bool has_our_rights(pid_t tid)
{
    uint64_t user = 0, group = 0, theirs = 0, ours = 0;

    for (unsigned column = 0; column < 3; column++)
        if (!proc_status_number(tid, "Uid", column, 10, &user) || user != geteuid() ||
            !proc_status_number(tid, "Gid", column, 10, &group) || group != getegid())
            return false;
    return proc_status_number(tid, "CapPrm", 0, 16, &theirs) &&
           proc_status_number(getpid(), "CapEff", 0, 16, &ours) && !(theirs & ~ours);
}

static bool can_expose(pid_t tid)
{
    return has_our_rights(tid) && tracee_allows_any_call(tid);
}

bool space_expose(struct space *space, struct tracee *via)
{
    struct error ignored; /* what needs the access fails next, and says why */

    return space_is_denied(via->tid) && can_expose(via->tid) &&
           set_dumpable(space, via, true, &ignored);
}

bool space_conceal(struct space *space, struct tracee *via, bool is_exposed, bool ok,
                   struct error *err)
{
    struct error later;

    return (!is_exposed || set_dumpable(space, via, false, ok ? err : &later)) && ok;
}

/* It is dumpable already if it was forked while another thread had its parent exposed. */
bool space_open_late(struct space *space, struct tracee *child, struct error *err)
{
    bool is_exposed = space_expose(space, child) || can_expose(child->tid);
    struct process_memory opened;

    if (process_memory_open(&opened, child->tid, err))
        space->memory.fd = opened.fd;
    return space_conceal(space, child, is_exposed, opened.fd >= 0, err);
}

bool space_drop_patched_pages(struct space *space, struct tracee *child, struct error *err)
{
    struct map dropped = {0};
    bool ok = true;

    map_each (entry, &space->patches) {
        const struct patch *patch = entry->value;
        for (uint64_t page = patch->address / MEMORY_PAGE;
             ok && page * MEMORY_PAGE < patch->address + patch->size; page++) {
            ok = map_get(&dropped, page) ||
                 call(space, child, SYS_madvise,
                      (uint64_t[6]){page * MEMORY_PAGE, MEMORY_PAGE, MADV_DONTNEED}, err);
            map_put(&dropped, page, space);
        }
    }
    map_free(&dropped);
    return ok;
}
