#include "linux/space/patches.h"
#include "linux/space/journal.h"
#include "memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct patch_set {
    uint32_t number; /* in the journal */
    size_t sharers;  /* spaces, whose maps of patches have the same entries */
};

static struct patch_set *new_set(void)
{
    return must_copy(&(struct patch_set){journal_new_set(), 1}, 1, sizeof(struct patch_set));
}

void patches_open(struct space *space, uint64_t exec_id)
{
    space->patch_set = new_set();
    space->journal_entry =
        journal_add_process(space->patch_set->number, space->memory.pid, exec_id);
}

void patches_fork(struct space *space, const struct space *parent)
{
    space->patches = parent->patches;
    space->patch_set = parent->patch_set;
    space->patch_set->sharers++;
    space->journal_entry = journal_add_process(space->patch_set->number, space->memory.pid,
                                               parent->journal_entry->exec_id);
}

static void leave_set(struct patch_set *set, struct map patches)
{
    if (--set->sharers)
        return;
    map_each (entry, &patches)
        journal_remove_patch(entry->value);
    map_free(&patches);
    free(set);
}

void patches_close(struct space *space)
{
    journal_remove_process(space->journal_entry);
    leave_set(space->patch_set, space->patches);
}

static void change_set(struct space *space, struct patch_set *set, struct map patches)
{
    struct patch_set *former = space->patch_set;
    struct map former_patches = space->patches;

    journal_move(space->journal_entry, set->number);
    space->patch_set = set;
    space->patches = patches;
    leave_set(former, former_patches);
}

static void unshare_set(struct space *space)
{
    if (space->patch_set->sharers == 1)
        return;

    struct patch_set *set = new_set();
    struct map copy = space->patches;
    copy.entries = must_copy(copy.entries, copy.capacity, sizeof *copy.entries);
    map_each (entry, &copy)
        entry->value = journal_add_patch(set->number, entry->value);
    change_set(space, set, copy);
}

static void forget(struct space *space, uint64_t address)
{
    unshare_set(space);
    journal_remove_patch(map_remove(&space->patches, address));
}

void patches_forget_range(struct space *space, struct address_range range)
{
    ARRAY(uint64_t) addresses = {0};

    map_each (entry, &space->patches)
        if (range_holds(range, entry->key))
            array_push(&addresses, entry->key);
    array_each (address, &addresses)
        forget(space, *address);
    array_free(&addresses);
}

bool space_read_code(const struct space *space, uint64_t address, uint8_t *code, size_t *size,
                     struct error *err)
{
    ssize_t done = process_memory_read_code(&space->memory, address, code, *size);

    if (done <= 0)
        return process_memory_check(done, *size, "read", address, err);
    *size = (size_t)done;
    for (uint64_t at = address - PATCH_LONGEST + 1; at < address + *size; at++) {
        const struct patch *patch = map_get(&space->patches, at);
        for (size_t i = 0; patch && i < patch->size; i++)
            if (at + i - address < *size)
                code[at + i - address] = patch->original[i];
    }
    return true;
}

bool space_is_patched(const struct space *space, uint64_t address)
{
    for (size_t back = 0; back < PATCH_LONGEST; back++) {
        const struct patch *patch = map_get(&space->patches, address - back);
        if (patch && back < patch->size)
            return true;
    }
    return false;
}

/* A running thread acts on the start, which is a breakpoint while the rest changes. */
static bool write_patch(struct space *space, const struct tracee *via, const struct patch *patch,
                        const struct patch *earlier, struct error *err)
{
    enum { START = ARCH_BREAKPOINT_BYTES };
    uint64_t address = patch->address;

    if (!earlier)
        return space_write(space, via, address, patch->code, patch->size, err);
    if (earlier->size > patch->size)
        return space_write(space, via, address, patch->code, START, err) &&
               space_write(space, via, address + START, earlier->original + START,
                           earlier->size - START, err);
    return (patch_is_breakpoint(patch) ||
            space_write(space, via, address + START, patch->code + START, patch->size - START,
                        err)) &&
           space_write(space, via, address, patch->code, START, err);
}

bool space_patch(struct space *space, const struct tracee *via, uint64_t address,
                 const uint8_t *code, size_t size, struct error *err)
{
    struct patch patch = {.address = address, .size = size};

    if (!space_read_code(space, address, patch.original, &patch.size, err) ||
        !process_memory_check((ssize_t)patch.size, size, "read", address, err))
        return false;
    memcpy(patch.code, code, size);

    /* It is on record first, so that it is undone even if we crash next. */
    unshare_set(space);
    struct patch *earlier = map_get(&space->patches, address);
    map_put(&space->patches, address, journal_add_patch(space->patch_set->number, &patch));
    space->changes++;
    if (write_patch(space, via, &patch, earlier, err)) {
        journal_remove_patch(earlier);
        return true;
    }
    forget(space, address);
    if (earlier)
        map_put(&space->patches, address, earlier);
    return false;
}

bool space_put_breakpoint(struct space *space, const struct tracee *via, uint64_t address,
                          struct error *err)
{
    return space_patch(space, via, address, ARCH_BREAKPOINT, ARCH_BREAKPOINT_BYTES, err);
}

uint64_t patch_jump_target(const struct patch *patch, bool is_short)
{
    struct instruction insn;

    return arch_decode(patch->code, patch->size, patch->address, &insn) && insn.kind == INSN_JUMP &&
                   (insn.length < ARCH_JUMP_BYTES) == is_short
               ? insn.target
               : 0;
}

bool patch_undo(const struct process_memory *memory, pid_t via, const struct patch *patch,
                struct error *err)
{
    uint8_t present[PATCH_LONGEST];

    if (!process_memory_check(
            process_memory_read_code(memory, patch->address, present, patch->size), patch->size,
            "read", patch->address, err))
        return err->number == EIO; /* unmapped */
    return memcmp(present, patch->code, patch->size) != 0 ||
           process_memory_write(memory, via, patch->address, patch->original, patch->size, err);
}

bool space_unpatch(struct space *space, const struct tracee *via, uint64_t address,
                   struct error *err)
{
    const struct patch *patch = map_get(&space->patches, address);

    if (!patch)
        return true;
    if (!patch_undo(&space->memory, via->tid, patch, err))
        return false;
    forget(space, address);
    space->changes++;
    return true;
}

static bool is_lost(const struct space *space, const struct patch *patch)
{
    return process_memory_holds(&space->memory, patch->address, patch->original, patch->size) &&
           memcmp(patch->code, patch->original, patch->size) != 0;
}

bool space_has_lost_patches(const struct space *space)
{
    enum { FIRST_LOOKS = 64 };
    struct map pages = {0};
    size_t seen = 0;
    bool has_lost = false;

    map_each (entry, &space->patches) {
        if (seen++ >= FIRST_LOOKS && map_get(&pages, entry->key / MEMORY_PAGE))
            continue;
        map_put(&pages, entry->key / MEMORY_PAGE, entry->value);
        has_lost = has_lost || is_lost(space, entry->value);
    }
    map_free(&pages);
    return has_lost;
}

void space_forget_patches(struct space *space)
{
    change_set(space, new_set(), (struct map){0});
    space->changes++;
}

bool space_unpatch_all(struct space *space, const struct tracee *via, struct error *err)
{
    struct error later;
    bool ok = true;

    map_each (entry, &space->patches)
        ok &= patch_undo(&space->memory, via->tid, entry->value, ok ? err : &later);
    space_forget_patches(space);
    return ok;
}
