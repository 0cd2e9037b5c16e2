/* Sites: the instructions at which we get control, and what happens there. */
#pragma once

#include "arch/runtime.h"
#include "asm/breakpoint.h"
#include "binary/region.h"
#include "count/ledger.h"
#include "linux/space.h"
#include "linux/space/patches.h"
#include "linux/space/stubs.h"

/* What a runtime does at a site, that we must know of. */
enum hook {
    HOOK_NONE,
    HOOK_LOADER,           /* the set of libraries is changing */
    HOOK_RESOLVER,         /* an ifunc is about to pick its implementation */
    HOOK_SYSCALL_FUNCTION, /* syscall(2), which may be about to make one of the calls below */
    HOOK_SIGNAL_CALL,      /* a system call that sets the signal mask or a handler */
    HOOK_SIGRETURN,
    HOOK_MAP,        /* mmap, mremap, clone or fork, which only the exact engine follows */
    HOOK_PROTECT,    /* mprotect, which may be about to make code writable */
    HOOK_CLONE,      /* in a sanitizer, which may be starting a task that cannot be traced */
    HOOK_PTRACE,     /* which the tracer acts on */
    HOOK_FILTER,     /* prctl or seccomp, which may be about to forbid other calls */
    HOOK_STACK_JUMP, /* a jump to another frame or stack */
};

static inline bool hook_is_at_system_call(enum hook hook)
{
    return hook >= HOOK_SIGNAL_CALL && hook <= HOOK_FILTER;
}

/* An instruction that loads the stack pointer, or one of the Go scheduler's switches. */
struct stack_jump {
    enum ledger_jump_kind kind;
    struct value_location target; /* the new stack pointer, or in Go the goroutine */
};

/* A hook in an image. */
struct hook_place {
    uint64_t address;
    enum hook hook;
    struct stack_jump jump;
};
typedef ARRAY(struct hook_place) hook_places;

/* An instruction at which we get control. A site outlives its breakpoint, as a thread may have
 * hit that just before it was lifted. */
struct site {
    uint64_t address;
    ARRAY(struct probe) probes; /* in the order that they fire */
    enum hook hook;
    struct stack_jump jump; /* at HOOK_STACK_JUMP */
    bool is_go;
    bool is_return_site;
    bool
        follows_return_site; /* it stands in for one just before it, which has no room for a jump */
    ARRAY(uint64_t) awaited; /* the frames that are to return here */
    uint64_t stub;           /* its probes' code and the instruction's copy, past any hook's code */
    uint64_t resume;         /* that copy alone */
    unsigned hits;           /* of its breakpoint, as the engine counts them */
    /* If a jump leads to its stub in place of a breakpoint: the instructions that it displaced. */
    struct address_range window;
    /* It has no room for a jump, so the stubs of instructions that lead to it go to its stub.
     * No window may ever cover it. */
    bool is_bypassed;
    /* It is no instruction but padding, with a jump to `stub` for a window that has room only for a
     * short jump. This is that window's start, or 0. */
    uint64_t trampoline_of;
    /* Its window has such a trampoline just after its own jump: that window's start and stub. */
    uint64_t borrower, borrower_stub;
    bool is_untried; /* for a jump, until its function first runs */
};
typedef ARRAY(struct site *) site_list;

static inline bool site_is_stack_jump(const struct site *site)
{
    return site->hook == HOOK_STACK_JUMP;
}

/* What reaching a site means, as data that every engine reads. Each action takes one value from
 * the program. */
enum site_action_kind {
    ACTION_PROBE,        /* applies `probe` to the ledger; the value is the frame address */
    ACTION_WATCH_RETURN, /* puts a site on the return address of that probe's frame */
    ACTION_RETURNED,     /* control has come back to such a site; the value is the stack pointer */
    ACTION_STACK_JUMP,   /* of the kind `jump`; the value is its target */
};

struct site_action {
    enum site_action_kind kind;
    struct value_location value;
    uint64_t slot; /* if not 0, the value is the word at this address instead */
    union {
        struct probe_action probe;
        enum ledger_jump_kind jump;
    };
};
typedef ARRAY(struct site_action) site_actions;

void site_add_probe(struct site *site, const struct probe *probe);
void site_free(struct site *site);
/* Appends those of one moment, in the order that they must be taken. */
void site_list_actions(const struct site *site, enum probe_moment moment, site_actions *out);
