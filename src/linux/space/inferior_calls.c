#include "linux/space/inferior_calls.h"

#include "arch/inferior_call.h"
#include "linux/tracee/inferior_call.h"
#include "memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

/* The bytes will do even inside another instruction, as the thread stops right after them. */
static uint64_t gadget_in(const struct space *space, const struct module *module)
{
    const void *wanted = arch_system_call_code.bytes;

    array_each (range, &image_facts(module->image)->code) {
        size_t size = 0;
        const uint8_t *code = image_bytes(module->image, range->start, &size);
        for (const uint8_t *at = code;
             at && (at = memmem(at, size - (size_t)(at - code), wanted, ARCH_SYSCALL_BYTES));
             at++) {
            uint64_t address = module->bias + range->start + (uint64_t)(at - code);
            if (process_memory_holds(&space->memory, address, wanted, ARCH_SYSCALL_BYTES))
                return address;
        }
    }
    return 0;
}

/* The vDSO is tried first: it is small, and nobody unloads it. */
uint64_t system_call_gadget(const struct space *space)
{
    uint64_t gadget = 0;

    array_each (module, &space->modules)
        if (module->is_vdso)
            gadget = gadget_in(space, module);
    array_each (module, &space->modules)
        if (!gadget)
            gadget = gadget_in(space, module);
    return gadget;
}

bool system_call_at(struct tracee *via, uint64_t gadget, const char *name, long number,
                    const uint64_t args[6], uint64_t *result, struct error *err)
{
    int64_t answer = 0;

    if (!gadget)
        return error_set(err, "process %d has no system call instruction to borrow", via->tid);
    if (!tracee_make_system_call(via, gadget, number, args, &answer, err))
        return false;
    if (answer < 0) {
        errno = (int)-answer;
        return name
                   ? error_from_errno(err, "%s failed in thread %d", name, via->tid)
                   : error_from_errno(err, "system call %ld failed in thread %d", number, via->tid);
    }
    if (result)
        *result = (uint64_t)answer;
    return true;
}

bool space_system_call(struct space *space, struct tracee *via, const char *name, long number,
                       const uint64_t args[6], uint64_t *result, struct error *err)
{
    struct tracee_recovery own = via->recovery;
    uint64_t gadget = own.gadget ? own.gadget : system_call_gadget(space), word = 0;

    if (!gadget && !space_read(space, tracee_sp(via), &word, sizeof word, err))
        return false; /* the process has gone */
    if (!own.gadget && space->memory.fd >= 0)
        via->recovery =
            (struct tracee_recovery){space->recovery.start, space->recovery.end, space->memory.fd};

    bool ok = system_call_at(via, gadget, name, number, args, result, err);
    via->recovery = own;
    return ok;
}

bool space_unmap(struct space *space, struct tracee *via, struct address_range range,
                 struct error *err)
{
    return SYSTEM_CALL(space, via, munmap, NULL, err, range.start, range.end - range.start);
}

/* The bytes go on the stack, and what was there is put back. */
bool space_system_call_with(struct space *space, struct tracee *via, long number, uint64_t args[6],
                            unsigned index, void *bytes, size_t size, uint64_t *result,
                            struct error *err)
{
    uint64_t at = args[index] = arch_stack_scratch(&via->regs, size);
    void *saved = must_alloc(size, 1);
    struct error later;
    bool ok =
        space_read(space, at, saved, size, err) && space_write(space, via, at, bytes, size, err);

    if (ok) {
        ok = space_system_call(space, via, NULL, number, args, result, err) &&
             space_read(space, at, bytes, size, err);
        ok &= space_write(space, via, at, saved, size, ok ? err : &later);
    }
    free(saved);
    return ok;
}
