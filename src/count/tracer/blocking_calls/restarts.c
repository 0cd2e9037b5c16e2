#include "restarts.h"

#include <stdlib.h>
#include <string.h>

enum { MANY_ROWS = 1000 };

/* As their tracepoints name them. */
static const char sleeping_calls[] =
    " accept accept4 clock_nanosleep clone clone3 connect copy_file_range epoll_pwait epoll_pwait2"
    " epoll_wait fcntl flock fork futex futex_wait futex_waitv getrandom io_getevents io_pgetevents"
    " io_uring_enter ioctl mq_timedreceive mq_timedsend msgrcv msgsnd nanosleep open openat openat2"
    " pause poll ppoll pread64 preadv preadv2 pselect6 pwrite64 pwritev pwritev2 read readv "
    "recvfrom"
    " recvmmsg recvmsg restart_syscall rt_sigsuspend rt_sigtimedwait select semop semtimedop"
    " sendfile64 sendmmsg sendmsg sendto splice tee vfork vmsplice wait4 waitid write writev ";

void restarts_note(struct restarts *restarts, struct thread *thread)
{
    const struct program *program = program_of(thread);

    if (!thread_is_measured(thread) || restarts->is_in_any_row)
        return;
    restarts->is_in_any_row = thread->inheritor;

    /* With very many rows, copying the ledger at each signal would be slow. */
    uint64_t innermost = program->engine->innermost(thread);
    if (!innermost ||
        (innermost == restarts->last_innermost && program->run->catalog.rows.count > MANY_ROWS))
        return;
    restarts->last_innermost = innermost;

    struct ledger *ledger = run_new_ledger(program->run, NULL);
    restarts->is_in_any_row |= !program->engine->copy_ledger(thread, ledger);
    for (const struct ledger_frame *frame = ledger->top; frame; frame = frame->below)
        if (!frame->account->skipping)
            map_put(&restarts->rows, frame->account->region, restarts);
    run_free_ledger(ledger);
}

static bool is_of_sleeping_call(const char *event)
{
    char call[64] = "";

    if (sscanf(event, "syscalls:sys_%*[a-z]_%63[a-z0-9_]", call) != 1)
        return false;

    char *word = text_format(" %s ", call);
    bool is_listed = strstr(sleeping_calls, word);
    free(word);
    return is_listed;
}

bool restarts_may_add(const struct restarts *restarts, size_t row,
                      const struct counter_event *event)
{
    return (restarts->is_in_any_row || map_get(&restarts->rows, row)) && !event->is_time &&
           (event->counts_stops || is_of_sleeping_call(event->name));
}

void restarts_free(struct restarts *restarts)
{
    map_free(&restarts->rows);
}
