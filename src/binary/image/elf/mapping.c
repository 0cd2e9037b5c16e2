/* Mapped files that someone else may truncate. `cp new.so old.so` does, and touching a page past
 * the new end raises SIGBUS, which would end fnstat with its counts unreported. */
#include "elf_file.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

struct mapping {
    uint8_t *start;
    size_t size;
};

static ARRAY(struct mapping) mappings;
static struct sigaction earlier_action;

static bool fill_with_zeros(uintptr_t address)
{
    array_each (mapping, &mappings) {
        size_t offset = (address - (uintptr_t)mapping->start) & ~(size_t)(MEMORY_PAGE - 1);
        if (offset < mapping->size)
            return mmap(mapping->start + offset, mapping->size - offset, PROT_READ,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
    }
    return false;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (info->si_code == BUS_ADRERR && fill_with_zeros((uintptr_t)info->si_addr))
        return;
    /* It is not ours: hand it to whoever had the signal before. */
    if (sigaction(number, &earlier_action, NULL) != 0 || raise(number) != 0)
        abort();
}

/* Runs at each mapping, since another module may have taken the signal since the last. */
static bool catch_bus_errors(void)
{
    struct sigaction ours = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    struct sigaction current;

    if (sigaction(SIGBUS, NULL, &current) != 0)
        return false;
    if (current.sa_handler == SIG_IGN)
        return true; /* the program that we start must inherit that */
    if (current.sa_sigaction != on_bus_error)
        earlier_action = current;
    return sigaction(SIGBUS, &ours, NULL) == 0;
}

const uint8_t *mapping_open(int fd, size_t size)
{
    uint8_t *start = MAP_FAILED;

    if (catch_bus_errors())
        start = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (start == MAP_FAILED)
        return NULL;
    array_push(&mappings, (struct mapping){start, size});
    return start;
}

void mapping_close(const uint8_t *start)
{
    array_each (mapping, &mappings) {
        if (mapping->start == start) {
            (void)munmap(mapping->start, mapping->size); /* cannot fail on a whole mapping */
            *mapping = mappings.items[--mappings.count];
            return;
        }
    }
}
