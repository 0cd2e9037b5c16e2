#include "count/engine/program.h"

#include <stdlib.h>
#include <string.h>

struct program *program_new(struct run *run, struct space *space)
{
    struct program *program = must_alloc(1, sizeof *program);

    program->run = run;
    program->engine = run->engines.fallback;
    program->space = space;
    return program;
}

struct program *program_fork(struct program *parent, pid_t child, struct error *err)
{
    struct space *space = space_fork(parent->space, child, err);

    if (!space)
        return NULL;

    struct program *program = program_new(parent->run, space);
    site_table_fork(parent, program);
    program->loading = parent->loading;
    memset(&program->loading.ifuncs, 0, sizeof program->loading.ifuncs);
    array_each (ifunc, &parent->loading.ifuncs)
        array_push(&program->loading.ifuncs, *ifunc);
    program->engine = parent->engine;
    program->has_run_handler = parent->has_run_handler;
    program->go = parent->go;
    if (program->engine->fork_program)
        program->engine->fork_program(parent, program);
    return program;
}

void program_free(struct program *program)
{
    if (program->state)
        program->run->engines.wanted->free_program(program);
    site_table_free(program);
    array_free(&program->threads);
    array_free(&program->sites.on_demand);
    array_free(&program->loading.ifuncs);
    array_free(&program->sites.replays);
    array_each (records, &program->stack_records)
        free(*records);
    array_free(&program->stack_records);
    free(program->stacks);
    space_close(program->space);
    free(program);
}

struct site *program_add_site(struct program *program, uint64_t address)
{
    struct site *site = program_site(program, address);

    if (!site) {
        const struct module *module = space_module_at(program->space, address);
        site = must_alloc(1, sizeof *site);
        site->address = address;
        site->is_go = module && image_holds_go(module->image, address - module->bias);
        map_put(&program->sites.own, address, site);
    }
    return site;
}

void program_forget(struct program *program, struct address_range range)
{
    ARRAY(uint64_t) addresses = {0};
    size_t kept = 0;

    map_each (entry, program_all_sites(program))
        if (range_holds(range, entry->key))
            array_push(&addresses, entry->key);
    array_each (address, &addresses)
        site_free(map_remove(&program->sites.own, *address));
    array_free(&addresses);

    array_each (address, &program->sites.on_demand)
        if (!range_holds(range, *address))
            program->sites.on_demand.items[kept++] = *address;
    program->sites.on_demand.count = kept;

    kept = 0;
    array_each (ifunc, &program->loading.ifuncs)
        if (!range_holds(range, ifunc->resolver))
            program->loading.ifuncs.items[kept++] = *ifunc;
    program->loading.ifuncs.count = kept;
    if (program->engine->forget)
        program->engine->forget(program);
}

/* A program can have the kernel read its code from the file again, with MADV_DONTNEED, or write to
 * it through /proc/self/mem. */
void program_check_code(const struct program *program)
{
    struct error flaw;

    if (space_has_lost_patches(program->space)) {
        error_set(&flaw, "the program has dropped or rewritten code that had probes, so calls may "
                         "be missing");
        catalog_note_flaw(&program->run->catalog, &flaw);
    }
    array_each (module, &program->space->modules)
        array_each (code, &image_facts(module->image)->code)
            if (module->is_translated &&
                space_code_differs(program->space, module, module_range(module, *code)))
                run_lose_counts(
                    program->run,
                    "the program has rewritten the code of %s, and may have run what it used to be",
                    image_facts(module->image)->path);
}

static bool loads_or_starts_code(struct image *image, bool is_static)
{
    static const char *const ways[] = {
        "dlopen", "dlmopen",     "execl",        "execle",  "execlp",       "execv",
        "execve", "execveat",    "execvp",       "execvpe", "fexecve",      "system",
        "popen",  "posix_spawn", "posix_spawnp", "wordexp", "syscall.Exec", "syscall.forkExec",
    };
    struct address_range range;

    for (size_t i = 0; i < COUNT_OF(ways); i++)
        if (is_static ? image_symbol(image, ways[i], &range) : image_imports(image, ways[i]))
            return true;
    return false;
}

bool program_can_load_more(const struct program *program)
{
    array_each (module, &program->space->modules) {
        const struct image_facts *facts = image_facts(module->image);
        bool is_static = module->is_executable && (!facts->interpreter || facts->is_go);
        if (loads_or_starts_code(module->image, false) ||
            (is_static && loads_or_starts_code(module->image, true)))
            return true;
    }
    return false;
}
