#include "pool.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

/* It starts small, since it counts towards the program's limits. */
enum { SMALLEST_SEGMENT = 512 << 10, LARGEST_GROWTH = 256 << 20, LARGEST_CHUNK = 1 << 30 };

bool driver_fail_as_overwritten(const struct thread *thread, struct error *err)
{
    return error_set(err,
                     "the program has overwritten the counts of its thread %d, which are lost; "
                     "--engine trap keeps them out of its reach",
                     thread->tracee.tid);
}

static bool is_alone(const struct thread *thread)
{
    bool is_being_adopted = program_of(thread)->engine != program_of(thread)->run->engines.wanted;

    return thread->process->thread_count == 1 || is_being_adopted;
}

static bool unmap_stale(struct thread *via, struct error *err)
{
    address_ranges *stale = &driver_program_of(program_of(via))->stale;

    for (; stale->count; stale->count--)
        if (!space_unmap(program_of(via)->space, &via->tracee, stale->items[stale->count - 1], err))
            return false;
    return true;
}

static bool may_map(struct thread *via, struct error *err)
{
    return tracee_allows_any_call(via->tracee.tid)
               ? unmap_stale(via, err)
               : error_set(err, "it has a seccomp filter, which only root can suspend");
}

static void note_stale(struct program *program, const struct space_file *file)
{
    if (file->address)
        array_push(&driver_program_of(program)->stale, {file->address, file->address + file->size});
}

bool pool_map(struct thread *via, struct space_file *files, size_t count, struct error *err)
{
    struct program *program = program_of(via);

    if (may_map(via, err) &&
        space_map_files(program->space, &via->tracee, is_alone(via), files, count, err))
        return true;
    for (size_t i = 0; i < count; i++)
        note_stale(program, &files[i]);
    return false;
}

uint64_t pool_call_numbers(const struct program *program)
{
    const address_ranges *views = &driver_program_of(program)->call_numbers;

    return views->count ? views->items[views->count - 1].start : 0;
}

/* Its size is 0 if the view that the program has will do. */
static struct space_file view_of_call_numbers(const struct program *program)
{
    enum { SMALLEST_VIEW = 16 << 10 };
    const struct shared_memory *numbers = &program->run->call_numbers;
    const address_ranges *views = &driver_program_of(program)->call_numbers;
    size_t needed = program->run->catalog.rows.count * sizeof(uint64_t);
    struct space_file view = {.fd = numbers->fd, .is_writable = true, .is_inherited = true};

    if (!views->count || views->items[views->count - 1].end - pool_call_numbers(program) < needed)
        view.size = MIN(roundup(2 * needed + 1, SMALLEST_VIEW), numbers->size);
    return view;
}

/* The shorter view stays, as a thread may be using it. */
static void use_call_numbers(struct program *program, struct space_file view)
{
    if (!view.size)
        return;
    array_push(&driver_program_of(program)->call_numbers, {view.address, view.address + view.size});
    array_each (thread, &program->threads)
        if ((*thread)->state && program->engine == program->run->engines.wanted)
            driver_thread_of(*thread)->shared->updates.call_numbers = (uint64_t *)view.address;
}

bool pool_cover_rows(struct thread *via, struct error *err)
{
    struct space_file view = view_of_call_numbers(program_of(via));

    if (view.size && !pool_map(via, &view, 1, err))
        return false;
    use_call_numbers(program_of(via), view);
    return true;
}

/* A forked child's first segment must be quick, and needs nothing to go along with it. */
static bool map_segment(struct thread *via, struct shared_memory *memory,
                        struct space_file files[2], struct error *err)
{
    struct program *program = program_of(via);

    if (is_alone(via) && !files[1].size &&
        !(may_map(via, err) &&
          space_make_shared(program->space, &via->tracee, memory, files, err))) {
        note_stale(program, files);
        return false;
    }
    if (files->address)
        return true;
    if (!shared_memory_open(memory, files->size, err))
        return false;
    files->fd = memory->fd;
    return pool_map(via, files, files[1].size ? 2 : 1, err);
}

/* The call numbers go along, if they are due. */
static bool add_segment(struct thread *via, size_t size, struct error *err)
{
    struct program *program = program_of(via);
    struct segment segment = {0};
    struct space_file files[] = {{.size = size, .is_writable = true},
                                 view_of_call_numbers(program)};

    if (!map_segment(via, &segment.memory, files, err)) {
        shared_memory_close(&segment.memory);
        return false;
    }
    shared_memory_drop_descriptor(&segment.memory);
    use_call_numbers(program, files[1]);
    segment.address = files[0].address;
    array_push(&driver_program_of(program)->segments, segment);
    return true;
}

/* By half of what there is, or if the program has no room for that, by just enough. */
static bool grow(struct thread *via, size_t size, struct error *err)
{
    size_t so_far = 0;

    array_each (segment, &driver_program_of(program_of(via))->segments)
        so_far += segment->memory.size;

    size_t growth = MIN(roundup(so_far / 2 + 1, SMALLEST_SEGMENT), LARGEST_GROWTH);
    return add_segment(via, MAX(growth, size), err) ||
           (so_far && growth > size && err->number == ENOMEM && add_segment(via, size, err));
}

static bool take_spare(struct driver_program *state, size_t size, struct chunk *chunk)
{
    array_each (spare, &state->spare) {
        if (spare->size == size) {
            *chunk = *spare;
            *spare = state->spare.items[--state->spare.count];
            /* A large one may be a table of which little is ever touched. */
            if (size < SMALLEST_SEGMENT || madvise(chunk->bytes, size, MADV_REMOVE) != 0)
                memset(chunk->bytes, 0, size);
            return true;
        }
    }
    return false;
}

static bool has_room(const struct driver_program *state, size_t size)
{
    size_t count = state->segments.count;

    return count && state->segments.items[count - 1].used + size <=
                        state->segments.items[count - 1].memory.size;
}

bool pool_take(struct thread *via, size_t size, struct chunk *chunk, struct error *err)
{
    struct driver_program *state = driver_program_of(program_of(via));

    if (size > LARGEST_CHUNK)
        return driver_fail_as_overwritten(via, err);
    size = roundup(size, MEMORY_PAGE);
    if (take_spare(state, size, chunk))
        return true;
    if (!has_room(state, size) && !grow(via, size, err))
        return false;

    struct segment *last = &state->segments.items[state->segments.count - 1];
    *chunk =
        (struct chunk){last->address + last->used, (char *)last->memory.bytes + last->used, size};
    last->used += size;
    return true;
}

void pool_give_back(struct program *program, chunk_list *chunks)
{
    array_each (chunk, chunks)
        array_push(&driver_program_of(program)->spare, *chunk);
    array_free(chunks);
}

void *pool_find(const chunk_list *chunks, uint64_t address, size_t size)
{
    array_each (chunk, chunks) {
        uint64_t offset = address - chunk->address;
        if (offset < chunk->size && size <= chunk->size - offset)
            return (char *)chunk->bytes + offset;
    }
    return NULL;
}

bool pool_read(const chunk_list *chunks, uint64_t address, void *bytes, size_t size)
{
    const void *found = pool_find(chunks, address, size);

    if (found)
        memcpy(bytes, found, size);
    return found;
}

bool pool_unmap_all(struct thread *via, struct error *err)
{
    struct driver_program *state = driver_program_of(program_of(via));

    array_each (segment, &state->segments) {
        if (segment->address)
            array_push(&state->stale, {segment->address, segment->address + segment->memory.size});
        segment->address = 0;
    }
    array_each (view, &state->call_numbers)
        array_push(&state->stale, *view);
    array_free(&state->call_numbers);
    return unmap_stale(via, err);
}

void pool_close(struct program *program)
{
    struct driver_program *state = driver_program_of(program);

    array_each (segment, &state->segments)
        shared_memory_close(&segment->memory);
    array_free(&state->segments);
    array_free(&state->call_numbers);
    array_free(&state->spare);
    array_free(&state->stacks);
    array_free(&state->stale);
}
