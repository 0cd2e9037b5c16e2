#include "remap.h"

#include "cache/loaded_cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

static struct address_range overlap(struct address_range a, struct address_range b)
{
    struct address_range both = {MAX(a.start, b.start), MIN(a.end, b.end)};

    return both.start < both.end ? both : (struct address_range){0};
}

struct address_range remap_avoid(const struct exact_program *state, struct address_range range,
                                 uint64_t address)
{
    array_each (gap, &state->remapped) {
        if (gap->end <= address)
            range.start = MAX(range.start, gap->end);
        else
            range.end = MIN(range.end, MAX(gap->start, address));
    }
    return range;
}

static bool fail_as_changed(const struct module *module, struct error *why)
{
    return error_set(why, "the program has rewritten the code of %s",
                     image_facts(module->image)->path);
}

bool remap_check_rest(const struct program *program, const struct module *module,
                      struct address_range range, struct error *why)
{
    for (uint64_t at = range.start; at < range.end;) {
        struct address_range part = remap_avoid(exact_program_of(program), range, at);
        if (space_code_differs(program->space, module, part))
            return fail_as_changed(module, why);
        at = part.end;
        array_each (gap, &exact_program_of(program)->remapped)
            if (range_holds(*gap, at))
                at = gap->end;
    }
    return true;
}

/* ---- The patches in a copy ---- */

/* A range of code, as it would be with none of our patches. */
struct unpatched {
    const struct program *program;
    struct address_range range;
    size_t size;
    const uint8_t *file;
    uint8_t *bytes;
};

/* A patch that has since been changed or lifted is on no record, but its site and stub remain. */
static void remove_stale_patch(struct unpatched *code, size_t differing)
{
    for (size_t back = 0; back < ARCH_JUMP_BYTES && back <= differing; back++) {
        size_t at = differing - back;
        uint64_t address = code->range.start + at, target = 0;
        size_t size = arch_patch_size(code->bytes + at, code->size - at, address, &target);
        if (size > back && (target ? space_is_stub(code->program->space, target)
                                   : program_site(code->program, address) != NULL)) {
            memcpy(code->bytes + at, code->file + at, size);
            return;
        }
    }
}

static bool holds_patch(struct address_range range, const struct patch *patch)
{
    return range.start <= patch->address && patch->address + patch->size <= range.end;
}

static bool is_in_place(const struct unpatched *code, const uint8_t *present,
                        const struct patch *patch)
{
    return holds_patch(code->range, patch) &&
           memcmp(present + (patch->address - code->range.start), patch->code, patch->size) == 0;
}

/* Returns whether the code is the file's. If so it gets every patch, and otherwise keeps those that
 * are on record. */
static bool repatch(struct unpatched *code, const uint8_t *present)
{
    const struct map *patches = &code->program->space->patches;

    map_each (entry, patches) {
        const struct patch *patch = entry->value;
        if (is_in_place(code, present, patch))
            memcpy(code->bytes + (patch->address - code->range.start), patch->original,
                   patch->size);
    }
    for (size_t at = 0; at < code->size; at++)
        if (code->bytes[at] != code->file[at])
            remove_stale_patch(code, at);

    bool is_same = memcmp(code->bytes, code->file, code->size) == 0;
    map_each (entry, patches) {
        const struct patch *patch = entry->value;
        if (is_same ? holds_patch(code->range, patch) : is_in_place(code, present, patch))
            memcpy(code->bytes + (patch->address - code->range.start), patch->code, patch->size);
    }
    return is_same;
}

/* Fails unless the code in a range of one module is its file's. */
static bool update_patches(struct thread *via, struct address_range range, struct error *why)
{
    struct space *space = program_of(via)->space;
    const struct module *module = space_module_at(space, range.start);
    struct unpatched code = {.program = program_of(via), .range = range};

    code.file = module_bytes(module, range.start, &code.size);
    if (!code.file)
        return true; /* it has been unloaded */
    code.size = MIN(code.size, range.end - range.start);
    code.range.end = range.start + code.size;

    uint8_t *present = must_alloc(code.size, 1);
    bool ok = space_read(space, range.start, present, code.size, why);
    code.bytes = must_copy(present, code.size, 1);

    bool is_same = ok && repatch(&code, present);
    for (size_t at = 0; ok && at < code.size; at += MEMORY_PAGE) {
        size_t part = MIN(MEMORY_PAGE, code.size - at);
        ok = memcmp(present + at, code.bytes + at, part) == 0 ||
             space_write(space, &via->tracee, range.start + at, code.bytes + at, part, why);
    }
    free(present);
    free(code.bytes);
    return ok && (is_same || fail_as_changed(module, why));
}

void remap_remove_stale_patches(struct thread *via)
{
    struct program *program = program_of(via);
    struct error ignored; /* whether the code is the same no longer matters */

    array_each (range, &exact_program_of(program)->remapped)
        if (program->must_be_left)
            update_patches(via, *range, &ignored);
}

/* ---- Following the calls ---- */

static bool is_read_only_code(const struct maps *maps, struct address_range range)
{
    for (uint64_t at = range.start; at < range.end;) {
        const struct mapping *mapping = maps_find(maps, at);
        if (!mapping || mapping->is_writable || !mapping->is_executable)
            return false;
        at = mapping->range.end;
    }
    return true;
}

/* Takes back into use each range that is read-only again. */
static bool settle(struct thread *via, struct error *why)
{
    address_ranges *remapped = &exact_program_of(program_of(via))->remapped;
    struct maps maps;
    bool ok = true;

    if (!maps_read(via->tracee.tid, &maps, why))
        return false;
    for (size_t i = remapped->count; ok && i-- > 0;) {
        if (!is_read_only_code(&maps, remapped->items[i]))
            continue;
        ok = update_patches(via, remapped->items[i], why);
        if (ok)
            remapped->items[i] = remapped->items[--remapped->count];
    }
    maps_free(&maps);
    return ok && loaded_caches_update(via, &(site_list){0}, why);
}

static bool is_remapped(const struct exact_program *state, struct address_range range)
{
    array_each (known, &state->remapped)
        if (known->start <= range.start && range.end <= known->end)
            return true;
    return false;
}

static bool fail_as_rewriting(const struct module *module, struct error *why)
{
    return error_set(why, "the program rewrites the code of %s", image_facts(module->image)->path);
}

bool remap_check(struct thread *via, uint64_t address, struct error *why)
{
    const struct exact_program *state = exact_program_of(program_of(via));
    struct address_range byte = {address, address + 1};

    return !is_remapped(state, byte) ||
           (settle(via, why) &&
            (!is_remapped(state, byte) ||
             fail_as_rewriting(space_module_at(program_of(via)->space, address), why)));
}

static bool replaces(uint64_t call)
{
    return call == SYS_mmap || call == SYS_mremap;
}

/* The pages that a system call replaces or protects. */
static struct address_range range_of_call(struct system_call call)
{
    const uint64_t *args = call.args;

    if (call.number == SYS_mprotect || call.number == SYS_pkey_mprotect ||
        (call.number == SYS_mmap && (args[3] & MAP_FIXED)))
        return (struct address_range){args[0], args[0] + roundup(args[1], MEMORY_PAGE)};
    if (call.number == SYS_mremap && (args[3] & MREMAP_FIXED))
        return (struct address_range){args[4], args[4] + roundup(args[2], MEMORY_PAGE)};
    return (struct address_range){0};
}

static void list_code_in(const struct space *space, struct address_range range, address_ranges *out)
{
    array_each (code, &space->code)
        if (overlap(range, code->range).end)
            array_push(out, overlap(range, code->range));
}

bool remap_before_call(struct thread *thread, struct system_call call, struct error *why)
{
    const struct program *program = program_of(thread);
    struct address_range range = range_of_call(call);
    address_ranges parts = {0};
    bool ok = true;

    array_each (area, &program->space->areas)
        if (overlap(range, area->range).end)
            return error_set(why, "the program needs the address %#" PRIx64 " for itself",
                             area->range.start);
    if (range.end)
        list_code_in(program->space, range, &parts);
    array_each (part, &parts)
        if (ok && !replaces(call.number) && (call.args[2] & PROT_WRITE) &&
            !is_remapped(exact_program_of(program), *part))
            ok = fail_as_rewriting(space_module_at(program->space, part->start), why);
    thread->stop.is_stepping =
        ok && parts.count && (replaces(call.number) || exact_program_of(program)->remapped.count);
    array_free(&parts);
    return ok;
}

/* Another thread could still run the range's old translation. But if the range had patches, their
 * copy may be yet to come, and must find us there. */
static bool check_other_threads(const struct program *program, struct error *why)
{
    const address_ranges *remapped = &exact_program_of(program)->remapped;

    array_each (range, remapped)
        map_each (entry, &program->space->patches)
            if (range_holds(*range, entry->key))
                return true;
    return program->threads.count == 1 || !remapped->count ||
           fail_as_rewriting(space_module_at(program->space, remapped->items[0].start), why);
}

bool remap_after_call(struct thread *thread, struct error *why)
{
    struct program *program = program_of(thread);
    struct system_call call = system_call_current(&thread->tracee.regs);

    if (replaces(call.number))
        list_code_in(program->space, range_of_call(call), &exact_program_of(program)->remapped);
    return settle(thread, why) && check_other_threads(program, why);
}
