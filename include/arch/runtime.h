/* The code by which C libraries, unwinders and Go are known, even when they are stripped. */
#pragma once

#include "base/base.h"

enum signature_kind { SIGNATURE_SYSTEM_CALL, SIGNATURE_LONGJMP, SIGNATURE_UNWINDER };

struct signature {
    enum signature_kind kind;
    const char *bytes; /* NULL ends the table */
    size_t size;
    size_t rarest; /* of those bytes, which is the one to search for */
};

extern const struct signature arch_signatures[];
/* The functions with which LLVM's and the other libunwind jump to a frame. */
extern const char *const arch_unwinder_jumps[2];

/* These two only look at bytes, to spare most functions the decoding. */
bool arch_may_load_number(const uint8_t *code, size_t size,
                          bool (*is_wanted)(const void *context, int64_t number),
                          const void *context);
bool arch_may_be_syscall_function(const uint8_t *code, size_t size);
/* Whether the system call instruction after these bytes is a signal trampoline's. */
bool arch_precedes_sigreturn(const uint8_t *code, size_t size);
/* From the code of Go's gogo: where a thread keeps its goroutine, from its thread pointer; or 0. */
int32_t arch_goroutine_slot(const uint8_t *gogo, size_t size);

/* A shadow stack would take a moved call, which is a push and a jump, for an attack. */
bool arch_has_shadow_stacks(void);
bool arch_check_no_shadow_stack(pid_t tid, struct error *why);
