/* The journal is one anonymous shared object, of which only the part in use is mapped. Unlike a
 * memfd it takes no descriptor, and no system call that a seccomp filter might refuse. */
#include "linux/space/journal.h"

#include <sys/mman.h>
#include <sys/param.h>

enum { MOST_BYTES = 256 << 20 };

struct journal {
    size_t process_count, entry_count;
    struct journal_entry entries[];
};

/* Each growth maps the object again from its start, so that earlier entries do not move. */
static struct journal *journal;
static size_t object_bytes, mapped_bytes;
static struct journal_entry *first_free;

void journal_open(void)
{
    for (object_bytes = MOST_BYTES; object_bytes > MEMORY_PAGE; object_bytes /= 2) {
        char *start = mmap(NULL, object_bytes, PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (start == MAP_FAILED)
            continue;
        (void)munmap(start + MEMORY_PAGE, object_bytes - MEMORY_PAGE); /* or else it stays */
        journal = (struct journal *)start;
        mapped_bytes = MEMORY_PAGE;
        return;
    }
}

bool journal_has_processes(void)
{
    return journal && journal->process_count;
}

static bool map_entries(size_t count)
{
    size_t needed = sizeof *journal + count * sizeof(struct journal_entry);

    if (!journal || needed > object_bytes)
        return false;
    if (needed <= mapped_bytes)
        return true;

    size_t size = MIN(object_bytes, MAX(2 * mapped_bytes, roundup(needed, MEMORY_PAGE)));
    void *again = mremap(journal, 0, size, MREMAP_MAYMOVE);
    if (again == MAP_FAILED)
        return false;
    journal = again;
    mapped_bytes = size;
    return true;
}

/* Where the journal cannot grow, the tracer goes on with entries that only it can see. */
static struct journal_entry *take_entry(void)
{
    struct journal_entry *entry = first_free;

    if (entry)
        first_free = entry->next_free;
    else if (journal && map_entries(journal->entry_count + 1))
        entry = &journal->entries[journal->entry_count++];
    else
        entry = must_alloc(1, sizeof *entry);
    return entry;
}

void journal_move(struct journal_entry *entry, uint32_t set)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    entry->set = set;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static void free_entry(struct journal_entry *entry)
{
    journal_move(entry, 0);
    entry->next_free = first_free;
    first_free = entry;
}

uint32_t journal_new_set(void)
{
    static uint32_t last;

    last = last % UINT32_MAX + 1;
    return last;
}

struct patch *journal_add_patch(uint32_t set, const struct patch *patch)
{
    struct journal_entry *entry = take_entry();

    entry->patch = *patch;
    entry->pid = 0;
    journal_move(entry, set);
    return &entry->patch;
}

void journal_remove_patch(struct patch *patch)
{
    if (patch)
        free_entry((struct journal_entry *)patch);
}

struct journal_entry *journal_add_process(uint32_t set, pid_t pid, uint64_t exec_id)
{
    struct journal_entry *entry = take_entry();

    entry->exec_id = exec_id;
    entry->pid = pid;
    if (journal)
        journal->process_count++;
    journal_move(entry, set);
    return entry;
}

void journal_remove_process(struct journal_entry *process)
{
    free_entry(process);
    if (journal)
        journal->process_count--;
}

/* The auxiliary vector has the addresses of the program, its loader, the vDSO and the stack. */
uint64_t journal_exec_id(pid_t tid)
{
    enum { MOST_WORDS = 128, ANY_PRIME = 1000003 };
    uint64_t words[MOST_WORDS], id = 0;
    ssize_t size = proc_read_at(tid, "auxv", 0, words, sizeof words);

    for (ssize_t i = 0; i < size / (ssize_t)sizeof *words; i++)
        id = id * ANY_PRIME + words[i];
    return id;
}

const struct journal_entry *journal_read(size_t *count)
{
    *count = journal ? journal->entry_count : 0;
    return map_entries(*count) ? journal->entries : NULL;
}
