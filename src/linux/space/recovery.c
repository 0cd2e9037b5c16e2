/* A place for the code that puts a thread back if we die in its inferior call, where no inferior
 * call is needed to make one: the unused end of the vDSO's last page. */
#include "arch/inferior_call.h"
#include "linux/space/inferior_calls.h"

#include <elf.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { SPARE_BYTES = 576 };

static const uint8_t zeros[SPARE_BYTES];

/* It is at the very end. The tracer stops the thread after the system call, so the rest runs only
 * if that has died. */
static uint64_t continuation_at(uint64_t spare_bytes)
{
    return spare_bytes + SPARE_BYTES - arch_continuation_code.size;
}

/* The file ends with its section headers. 0 if too little of the page is left. */
static uint64_t find_spare_bytes(const struct space *space, const struct module *vdso)
{
    struct error ignored; /* the process has gone */
    Elf64_Ehdr header;

    if (!space_read(space, vdso->range.start, &header, sizeof header, &ignored))
        return 0;

    uint64_t end = MAX(vdso->range.end,
                       vdso->range.start + header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr));
    uint64_t start = roundup(end, MEMORY_PAGE) - SPARE_BYTES;
    return start >= end ? start : 0;
}

/* An earlier tracer that was killed may have left the same code there. */
void space_add_recovery(struct space *space, const struct tracee *via, const void *code,
                        size_t size)
{
    size_t needed = size + sizeof(cpu_registers) + sizeof(uint64_t) + arch_continuation_code.size;
    uint8_t present[SPARE_BYTES];
    struct error ignored; /* inferior calls then do without */

    array_each (module, &space->modules) {
        uint64_t start = module->is_vdso ? find_spare_bytes(space, module) : 0;
        if (start && needed <= SPARE_BYTES &&
            space_read(space, start, present, sizeof present, &ignored) &&
            (memcmp(present, zeros, sizeof zeros) == 0 || memcmp(present, code, size) == 0) &&
            space_write(space, via, start, code, size, &ignored) &&
            space_write(space, via, continuation_at(start), arch_continuation_code.bytes,
                        arch_continuation_code.size, &ignored))
            space->recovery = (struct address_range){start, start + size};
    }
}

bool space_enter_continuation(struct space *space, struct tracee *via, const cpu_registers *call)
{
    struct stack_words frame = arch_push_continuation(call);
    struct error ignored; /* the stack ends here */

    if (!space->recovery.start ||
        !space_write(space, via, frame.address, frame.words, frame.size, &ignored))
        return false;
    tracee_set_register(via, ARCH_SP, frame.address);
    tracee_set_pc(via, continuation_at(space->recovery.start) + ARCH_SYSCALL_BYTES);
    return true;
}

/* The write fails only if the memory has gone. */
void space_remove_recovery(const struct space *space)
{
    if (space->recovery.start)
        (void)!pwrite(space->memory.fd, zeros, sizeof zeros, (off_t)space->recovery.start);
}
