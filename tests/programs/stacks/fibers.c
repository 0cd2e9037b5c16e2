/* fibers THREADS FIBERS CALLS [timer]: threads take turns to run fibers from one queue, so a fiber
 * goes on in any of them. Each fiber calls handle() CALLS times. A call makes 7 events, 4 of them in
 * descend(), and is switched out 5 times. The schedulers and the fibers make other events between.
 * With `timer`, signals come all the while. One of the macros below picks the way to switch. */
#include "event.h"
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <ucontext.h>

enum { STACK_BYTES = 1 << 16 };

struct context {
    ucontext_t u;
    jmp_buf place;
    int has_place;
    void *sp;
};

struct fiber {
    struct context context, *scheduler;
    struct fiber *next;
    int is_done;
};

static __thread struct fiber *volatile starting;
static void run_fiber(void);

#if defined BY_ASSEMBLY || defined BY_INLINE_ASSEMBLY
static void make(struct context *context, char *stack)
{
    void **top = (void **)(stack + STACK_BYTES);
    top[-2] = run_fiber;
    context->sp = top - 8;
}
#else
static void make(struct context *context, char *stack)
{
    getcontext(&context->u);
    context->u.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&context->u, run_fiber, 0);
}
#endif

#ifdef BY_ASSEMBLY
void transfer(void **from, void **to);
#endif

OPAQUE void hand_over(struct context *from, struct context *to)
{
#if defined BY_SWAPCONTEXT
    swapcontext(&from->u, &to->u);
#elif defined BY_SETCONTEXT
    volatile int is_back = 0;
    getcontext(&from->u);
    if (!is_back++)
        setcontext(&to->u);
#elif defined BY_LONGJMP
    from->has_place = 1;
    if (_setjmp(from->place))
        return;
    if (to->has_place)
        _longjmp(to->place, 1);
    setcontext(&to->u);
#elif defined BY_ASSEMBLY
    transfer(&from->sp, &to->sp);
#elif defined BY_INLINE_ASSEMBLY
    void **save = &from->sp, *sp = to->sp;
    __asm__ volatile("lea -128(%%rsp),%%rsp; lea 1f(%%rip),%%rax; push %%rax; push %%rbp; sub $40,%%rsp\n"
                     "mov %%rsp,(%0); mov %1,%%rsp\n"
                     "add $40,%%rsp; pop %%rbp; pop %%rax; jmp *%%rax\n"
                     "1: lea 128(%%rsp),%%rsp"
                     : "+D"(save), "+S"(sp) : : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11",
                       "r12", "r13", "r14", "r15", "memory");
#endif
}

OPAQUE void yield(struct fiber *fiber) { hand_over(&fiber->context, fiber->scheduler); }

OPAQUE void descend(struct fiber *fiber, int depth)
{
    if (depth > 1)
        descend(fiber, depth - 1);
    yield(fiber);
    EVENTS(1);
}

OPAQUE void handle(struct fiber *fiber)
{
    EVENTS(2);
    descend(fiber, 4);
    EVENTS(1);
    yield(fiber); /* a tail call */
}

static int calls;

static void run_fiber(void)
{
    struct fiber *fiber = starting;

    for (int i = 0; i < calls; i++) {
        handle(fiber);
        EVENTS(1);
        yield(fiber);
    }
    fiber->is_done = 1;
    hand_over(&fiber->context, fiber->scheduler);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct fiber *first, **last = &first;

/* Queues one, if it has more to do, and takes the next. */
static struct fiber *exchange(struct fiber *fiber)
{
    pthread_mutex_lock(&lock);
    if (fiber && !fiber->is_done) {
        fiber->next = NULL;
        *last = fiber;
        last = &fiber->next;
    }
    fiber = first;
    if (fiber && !(first = fiber->next))
        last = &first;
    pthread_mutex_unlock(&lock);
    return fiber;
}

/* Makes one event for each turn of a fiber: 6 * CALLS + 1 of each. */
OPAQUE void *schedule(void *unused)
{
    struct context scheduler = {0};

    for (struct fiber *volatile fiber = NULL; (fiber = exchange(fiber));) {
        fiber->scheduler = &scheduler;
        starting = fiber;
        EVENTS(1);
        hand_over(&scheduler, &fiber->context);
    }
    return unused;
}

static void ignore(int signal) { (void)signal; }

int main(int argc, char **argv)
{
    int thread_count = atoi(argv[1]), fiber_count = atoi(argv[2]);
    struct fiber *fibers = calloc(fiber_count, sizeof *fibers);
    char *stacks = aligned_alloc(4096, (size_t)fiber_count * STACK_BYTES);
    pthread_t threads[thread_count];

    calls = atoi(argv[3]);
    for (int i = 0; i < fiber_count; i++) {
        make(&fibers[i].context, stacks + (size_t)i * STACK_BYTES);
        *last = &fibers[i];
        last = &fibers[i].next;
    }
    if (argc > 4) {
        signal(SIGALRM, ignore);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    }
    for (int i = 1; i < thread_count; i++)
        pthread_create(&threads[i], NULL, schedule, NULL);
    schedule(NULL);
    for (int i = 1; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    puts("done");
    return 0;
}
