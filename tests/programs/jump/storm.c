/* Threads spend nearly all their time in probes, and get signals there. The next signal is sent
 * once a thread has made a call since the last. Prints the calls of tiny() and of work(). */
#include <link.h>
#include <semaphore.h>
#include <ucontext.h>
#include "check.h"

enum { THREADS = 3, SIGNALS_EACH = 250, MOST_SEGMENTS = 16 };

static struct worker {
    pthread_t thread;
    sem_t is_ready;
    uintptr_t stack, stack_size;
    volatile long handled;
    long turns, works;
} workers[THREADS];
static __thread struct worker *self;

static struct {
    uintptr_t start, size;
} code[MOST_SEGMENTS];
static int code_count;

OPAQUE long tiny(long x)
{
    return 3 * x + 1;
}

OPAQUE long work(long x)
{
    EVENTS(1);
    return tiny(x) + 1;
}

static int note_code(struct dl_phdr_info *object, size_t size, void *unused)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
            code[code_count].start = object->dlpi_addr + segment->p_vaddr;
            code[code_count++].size = segment->p_memsz;
        }
    }
    return 0;
}

static int is_own_code(uintptr_t pc)
{
    for (int i = 0; i < code_count; i++)
        if (pc - code[i].start < code[i].size)
            return 1;
    return 0;
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

    CHECK(is_own_code(registers[REG_RIP]));
    CHECK(registers[REG_RSP] - self->stack < self->stack_size);
    CHECK(info->si_code == SI_QUEUE && info->si_value.sival_int == self->handled);
    CHECK(work(5) == 17);
    self->handled++;
}

static void *spin(void *worker)
{
    pthread_attr_t attributes;

    self = worker;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstack(&attributes, (void **)&self->stack, &self->stack_size);
    for (long answered = -1; answered < SIGNALS_EACH; self->turns++) {
        long handled = self->handled;
        CHECK(tiny(self->turns) == 3 * self->turns + 1);
        if (self->turns % 64 == 0)
            self->works += work(0) / 2;
        if (handled > answered) {
            answered = handled;
            sem_post(&self->is_ready);
        }
    }
    return NULL;
}

int main(void)
{
    long turns = 0, works = THREADS * SIGNALS_EACH;

    dl_iterate_phdr(note_code, NULL);
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, 0);
    for (struct worker *worker = workers; worker < workers + THREADS; worker++) {
        sem_init(&worker->is_ready, 0, 0);
        worker->thread = start_thread(spin, worker);
    }
    for (int sent = 0; sent < SIGNALS_EACH; sent++) {
        for (struct worker *worker = workers; worker < workers + THREADS; worker++) {
            while (sem_wait(&worker->is_ready) != 0)
                continue;
            CHECK(pthread_sigqueue(worker->thread, SIGRTMIN, (union sigval){sent}) == 0);
        }
    }
    for (struct worker *worker = workers; worker < workers + THREADS; worker++) {
        pthread_join(worker->thread, NULL);
        turns += worker->turns;
        works += worker->works;
    }
    printf("tiny=%ld work=%ld\n", turns + works, works);
}
