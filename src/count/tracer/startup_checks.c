/* What the user should hear before the program's own code runs: a region that is not there, or a
 * file that cannot be measured. */
#include "session.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool check_command(const char *path, bool *is_script, struct error *err)
{
    Elf32_Ehdr header = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return true; /* exec has the last word */
    *is_script = pread(fd, &header, sizeof header, 0) < SELFMAG ||
                 memcmp(header.e_ident, ELFMAG, SELFMAG) != 0;
    if (*is_script) {
        close(fd);
        return true;
    }

    struct image *image = image_open_fd(fd, path, NULL, err);
    if (image)
        image_close(image);
    else if (header.e_machine != EM_386 && !errno_is_shortage(err->number))
        err->status = STATUS_CANNOT_RUN;
    return image;
}

bool check_all_found(const struct session *session, struct error *err)
{
    const struct run *run = session->run;
    bool is_allowed = session->request->ignore_missing_regions, ok = true;
    image_list images = {0};

    image_cache_list(&run->image_cache, &images);
    for (size_t i = 0; ok && i < run->catalog.region_count; i++) {
        if (run->catalog.is_found[i])
            continue;
        if (images.count)
            region_explain_missing(run->catalog.regions[i], images.items, images.count, err);
        else
            error_set(err, "no region %s was found", region_text(run->catalog.regions[i]));
        if (is_allowed)
            say_note("%s", err->text);
        ok = is_allowed;
    }
    array_free(&images);
    return ok;
}

static bool can_load_more(const struct session *session)
{
    map_each (entry, &session->tasks) {
        const struct thread *thread = ((const struct task *)entry->value)->thread;
        const struct program *program = program_of(thread);

        if (program && program->threads.items[0] == thread &&
            (!program->loading.has_libraries || program_can_load_more(program)))
            return true;
    }
    return session->root.is_script;
}

static bool check_regions_at_start(const struct session *session, struct error *err)
{
    const struct catalog *catalog = &session->run->catalog;

    if (!memchr(catalog->is_found, false, catalog->region_count))
        return true;
    if (!can_load_more(session))
        return session->request->ignore_missing_regions || check_all_found(session, err);
    for (size_t i = 0; i < catalog->region_count; i++)
        if (!catalog->is_found[i])
            say_note("%s is not in the program yet; it is looked for in what is loaded or "
                     "started later",
                     region_text(catalog->regions[i]));
    return true;
}

void session_check_attached(struct session *session)
{
    const struct catalog *catalog = &session->run->catalog;
    struct error err;

    if (catalog->has_flaw)
        session_fail(session, &catalog->flaw);
    else
        session->is_under_way = session_check(session, check_regions_at_start(session, &err), &err);
}

void session_check_start(struct session *session, const struct thread *thread)
{
    const struct catalog *catalog = &session->run->catalog;
    const struct program *program = program_of(thread);
    struct error err;

    if (session->is_under_way || session->is_attached || thread->process->pid != session->root.pid)
        return;
    if (catalog->has_flaw) {
        session_fail(session, &catalog->flaw);
    } else if (program && program->loading.has_libraries && !session->has_failed) {
        session->builder->lacks_region = !check_regions_at_start(session, &err);
        session->is_under_way = session_check(session, !session->builder->lacks_region, &err);
    } else if (!program && session->root.has_execed && !session->has_failed) {
        session->is_under_way = true;
    }
    if (session->is_under_way && session->builder->is_dry_run) {
        session->is_under_way = false;
        error_set(&err, "the dry run is over");
        session_fail(session, &err);
    }
    /* Nothing of the program's own has run, so nothing is lost. */
    if (session->has_failed && kill(session->root.pid, SIGKILL) != 0)
        say_verbose("the program ended before it could be stopped");
}
