/* refused WHAT: attempt() does something that cannot be translated. The program then prints 42 and
 * exits with 7, or exits with 77 if this machine cannot do it. Build it with -no-pie. */
#include "event.h"

#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { PAGE = 4096, STATUS = 7, CANNOT_RUN_HERE = 77, USER_CODE_SEGMENT = 0x33 };
enum { ENABLE_FEATURE = 0x5001, DISABLE_FEATURE = 0x5002, SHADOW_STACK = 1 };

/* Alone on its page. Its second byte is what it returns. */
int patchable(void);
__asm__(".pushsection .text.patchable, \"ax\"; .balign 4096\n"
        "patchable: mov $20, %eax; ret; .balign 4096; .popsection");

static sigjmp_buf after_illegal;

static int generated_code(void)
{
    static const uint8_t return_42[] = {0xb8, 42, 0, 0, 0, 0xc3};
    void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memcpy(page, return_42, sizeof(return_42));
    if (mprotect(page, PAGE, PROT_READ | PROT_EXEC) != 0)
        exit(CANNOT_RUN_HERE);
    return ((int (*)(void))page)();
}

static void rewrite(void)
{
    if (mprotect(patchable, PAGE, PROT_READ | PROT_WRITE) != 0)
        exit(CANNOT_RUN_HERE);
    ((volatile uint8_t *)patchable)[1] = 22;
    if (mprotect(patchable, PAGE, PROT_READ | PROT_EXEC) != 0)
        exit(CANNOT_RUN_HERE);
}

static int rewritten_code(void)
{
    int before = patchable();

    rewrite();
    return before + patchable();
}

static int replaced_code(void)
{
    static const uint8_t return_22[] = {0xb8, 22, 0, 0, 0, 0xc3};
    int before = patchable();

    if (mmap(patchable, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
             MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        exit(CANNOT_RUN_HERE);
    memcpy(patchable, return_22, sizeof(return_22));
    return before + patchable();
}

static int code_rewritten_with_a_key(void)
{
    int before = patchable();

    if (pkey_mprotect(patchable, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, 0) != 0)
        exit(CANNOT_RUN_HERE);
    ((volatile uint8_t *)patchable)[1] = 22;
    return before + patchable();
}

static void leave_illegal(int signal)
{
    siglongjmp(after_illegal, signal);
}

/* The transaction commits, aborts or is an illegal instruction, as the processor has it. */
static int transaction(void)
{
    signal(SIGILL, leave_illegal);
    if (!sigsetjmp(after_illegal, 1))
        __asm__ volatile("xbegin 1f; xend; 1:" ::: "rax", "memory");
    return 42;
}

static int far_jump(void)
{
    static struct {
        uint32_t offset;
        uint16_t segment;
    } target = {0, USER_CODE_SEGMENT};

    __asm__ volatile("movl $1f, %0; ljmp *%0; 1:" : "+m"(target));
    return 42;
}

/* In place, since the shadow stack has no record of a call that began before it. */
INLINED long set_shadow_stack(long request)
{
    long result = SYS_arch_prctl;

    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(request), "S"(SHADOW_STACK)
                     : "rcx", "r11", "memory");
    return result;
}

OPAQUE int attempt(int (*action)(void))
{
    volatile int result = action();

    return result;
}

static int with_shadow_stack(void)
{
    if (set_shadow_stack(ENABLE_FEATURE) != 0)
        exit(CANNOT_RUN_HERE);
    int result = attempt(patchable) + 22;
    set_shadow_stack(DISABLE_FEATURE);
    return result;
}

static int rewritten_between_calls(void)
{
    int before = attempt(patchable);

    rewrite();
    return before + attempt(patchable);
}

static int changed_between_calls(int (*change)(void))
{
    int before = attempt(patchable);

    change();
    return before + attempt(patchable);
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";
    int result = 0;

    if (strcmp(what, "generated") == 0)
        result = attempt(generated_code);
    else if (strcmp(what, "rewritten") == 0)
        result = attempt(rewritten_code);
    else if (strcmp(what, "rewritten-outside") == 0)
        result = rewritten_between_calls();
    else if (strcmp(what, "replaced") == 0)
        result = attempt(replaced_code);
    else if (strcmp(what, "keyed") == 0)
        result = attempt(code_rewritten_with_a_key);
    else if (strcmp(what, "replaced-outside") == 0)
        result = changed_between_calls(replaced_code);
    else if (strcmp(what, "keyed-outside") == 0)
        result = changed_between_calls(code_rewritten_with_a_key);
    else if (strcmp(what, "transaction") == 0)
        result = attempt(transaction);
    else if (strcmp(what, "far-jump") == 0)
        result = attempt(far_jump);
    else if (strcmp(what, "shadow-stack") == 0)
        result = with_shadow_stack();
    printf("%d\n", result);
    return STATUS;
}
