/* Ledgers in our own memory, which report their calls to the run. */
#include "count/engine.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct own_ledger {
    struct ledger ledger;
    struct ledger_callbacks callbacks;
    struct run *run;
    struct program *program;
    pid_t pid, tid;
    size_t bytes;
    ARRAY(void *) chunks;
    char *free; /* in the last of those */
    size_t room;
};

static void *allocate(struct ledger *ledger, size_t size)
{
    enum { ALIGNMENT = 16, LARGEST_CHUNK = 1 << 20 };
    struct own_ledger *own = (struct own_ledger *)ledger;

    size = roundup(size, ALIGNMENT);
    if (size > own->room || !own->free) {
        own->room = MAX(size, MIN(own->bytes / 4, LARGEST_CHUNK));
        own->free = must_alloc(own->room, 1);
        array_push(&own->chunks, own->free);
    }
    own->bytes += size;
    own->room -= size;
    own->free += size;
    return own->free - size;
}

static void *allocate_shared(struct ledger *ledger, size_t size)
{
    struct program *program = ((struct own_ledger *)ledger)->program;
    void *chunk = must_alloc(size, 1);

    if (!program->stacks)
        program->stacks = must_alloc(1, sizeof *program->stacks);
    ledger->stacks = program->stacks;
    array_push(&program->stack_records, chunk);
    return chunk;
}

static void count_inheritors(struct ledger *ledger, uint64_t call, uint64_t *columns)
{
    run_count_inheritors(((struct own_ledger *)ledger)->run, call, columns);
}

static uint64_t next_number(struct ledger *ledger, uint32_t row)
{
    uint64_t *numbers = ((struct own_ledger *)ledger)->run->call_numbers.bytes;

    return __atomic_add_fetch(&numbers[row], 1, __ATOMIC_RELAXED);
}

static void call_ended(struct ledger *ledger, const struct ledger_account *account,
                       enum ledger_ending ending)
{
    struct own_ledger *own = (struct own_ledger *)ledger;
    uint64_t columns[LEDGER_MOST_COLUMNS];
    struct finished_call call = {account->region, own->tid, account->number,
                                 ending,          columns,  ledger->stamp};

    for (unsigned column = 0; column < ledger->rules->columns; column++)
        columns[column] = ledger_call_value(account, column);
    own->run->listener.call_ended(own->run, &call);
}

static void call_timed(struct ledger *ledger, uint32_t row, uint64_t began, uint64_t ended,
                       enum ledger_ending ending)
{
    struct own_ledger *own = (struct own_ledger *)ledger;

    own->run->listener.call_timed(
        own->run, &(struct call_times){row, own->pid, own->tid, ending, began, ended});
}

struct ledger *run_new_ledger(struct run *run, const struct thread *thread)
{
    struct own_ledger *own = must_alloc(1, sizeof *own);

    own->ledger.rules = &run->rules;
    own->ledger.callbacks = &own->callbacks;
    own->callbacks.allocate = allocate;
    own->run = run;
    if (thread) {
        own->program = program_of(thread);
        own->callbacks.allocate_shared = allocate_shared;
        own->callbacks.count_inheritors = count_inheritors;
        own->ledger.is_inheritor = thread->inheritor;
        own->pid = thread->process->pid;
        own->tid = thread->tracee.tid;
        own->callbacks.next_number = run->call_numbers.bytes ? next_number : NULL;
        own->callbacks.call_ended = run->listener.call_ended ? call_ended : NULL;
        own->callbacks.call_timed = run->listener.call_timed ? call_timed : NULL;
    }
    return &own->ledger;
}

static bool fetch_own(const struct ledger_source *source, const void *from, void *to, size_t size)
{
    (void)source;
    memcpy(to, from, size);
    return true;
}

/* Our own memory makes sense, so neither import can fail. */
void run_copy_ledger(struct ledger *into, const struct ledger *from)
{
    const struct own_ledger *own = (const struct own_ledger *)from;

    (void)ledger_import(into,
                        &(struct ledger_source){from, fetch_own, own->bytes, CATALOG_MOST_ROWS});
}

void run_end_stacks(struct ledger *into, const struct ledger_stacks *stacks)
{
    (void)ledger_import_stacks(
        into, &(struct ledger_source){stacks, fetch_own, SIZE_MAX, CATALOG_MOST_ROWS});
}

void run_free_ledger(struct ledger *ledger)
{
    struct own_ledger *own = (struct own_ledger *)ledger;

    if (!own)
        return;
    array_each (chunk, &own->chunks)
        free(*chunk);
    array_free(&own->chunks);
    free(own);
}

bool run_check_ledger(const struct ledger *ledger, struct error *err)
{
    if (ledger->fault == LEDGER_TOO_DEEP)
        return error_set(err, "a region is open more than %d times over in one thread",
                         LEDGER_MOST_DEPTH);
    if (ledger->fault == LEDGER_TREE_TOO_LARGE)
        return error_set(err, "the call tree has more than %d nodes; leave out some regions",
                         LEDGER_MOST_NODES);
    return ledger->fault == LEDGER_SOUND || error_set(err, "there is no memory left for counts");
}
