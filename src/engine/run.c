/* What all threads of a run share, and the ledgers that we keep for them. */
#include "engine.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

_Static_assert((int)COUNTER_MOST_COLUMNS < (int)LEDGER_MOST_COLUMNS, "one more is for our cost");

struct own_ledger {
    struct ledger ledger;
    struct ledger_host host;
    struct run *run;
    pid_t pid, tid;
    ARRAY(void *) blocks;
};

void run_lay_out_columns(struct run *run)
{
    run->rules.columns = run->counters->column_count + 1;
    run->is_clock[0] = true;
    array_each (event, &run->counters->events) {
        if (event->unavailable)
            continue;
        run->is_clock[event->column] = event->is_time;
        run->counts_stops[event->column] = event->counts_stops;
        run->rules.enabled_column[event->column] = (uint8_t)event->enabled_column;
        if (event->enabled_column)
            run->is_group_time[event->enabled_column] =
                run->is_group_time[event->enabled_column + 1] = true;
    }
}

/* It is sealed, so that no target can shrink it under us. */
bool shared_memory_open(struct shared_memory *memory, size_t size, struct error *err)
{
    int fd = memfd_create("fnstat", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *bytes = MAP_FAILED;

    if (fd >= 0 && ftruncate(fd, (off_t)size) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED) {
        error_from_errno(err, "cannot make shared memory");
        if (fd >= 0)
            close(fd);
        return false;
    }
    *memory = (struct shared_memory){fd, bytes, size};
    return true;
}

void shared_memory_close(struct shared_memory *memory)
{
    if (memory->bytes) {
        (void)munmap(memory->bytes, memory->size); /* fails only for a bad address */
        close(memory->fd);
    }
    *memory = (struct shared_memory){0};
}

bool run_number_calls(struct run *run, struct error *err)
{
    return shared_memory_open(&run->call_numbers, CATALOG_MOST_ROWS * sizeof(uint64_t), err);
}

void run_lose_counts(struct run *run, const char *format, ...)
{
    struct error why;
    va_list args;

    va_start(args, format);
    (void)vsnprintf(why.text, sizeof why.text, format, args);
    va_end(args);
    if (!run->why_lost)
        run->why_lost = text_copy(why.text);
}

void run_free(struct run *run)
{
    free(run->why_lost);
    if (run->faster_state)
        run->faster_engine->free_run(run);
    catalog_free(&run->catalog);
    shelf_free(&run->shelf);
    shared_memory_close(&run->call_numbers);
}

static void *allocate(struct ledger *ledger, size_t size)
{
    struct own_ledger *own = (struct own_ledger *)ledger;
    void *block = must_alloc(size, 1);

    array_push(&own->blocks, block);
    return block;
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
    own->run->call_ended(own->run, &call);
}

static void call_timed(struct ledger *ledger, uint32_t row, uint64_t began, uint64_t ended,
                       enum ledger_ending ending)
{
    struct own_ledger *own = (struct own_ledger *)ledger;

    own->run->call_timed(own->run,
                         &(struct call_times){row, own->pid, own->tid, ending, began, ended});
}

struct ledger *run_new_ledger(struct run *run, const struct thread *thread)
{
    struct own_ledger *own = must_alloc(1, sizeof *own);

    own->ledger.rules = &run->rules;
    own->ledger.host = &own->host;
    own->host.allocate = allocate;
    own->run = run;
    if (thread) {
        own->pid = thread->process->pid;
        own->tid = thread->tracee.tid;
        own->host.next_number = run->call_numbers.bytes ? next_number : NULL;
        own->host.call_ended = run->call_ended ? call_ended : NULL;
        own->host.call_timed = run->call_timed ? call_timed : NULL;
    }
    return &own->ledger;
}

void run_free_ledger(struct ledger *ledger)
{
    struct own_ledger *own = (struct own_ledger *)ledger;

    if (!own)
        return;
    array_each (block, &own->blocks)
        free(*block);
    array_free(&own->blocks);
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
