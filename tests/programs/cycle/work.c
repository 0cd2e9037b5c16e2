/* work LOOPS [PAGES [threads]]: `spin` runs 2 * LOOPS + 1 instructions, and `touch` faults PAGES
 * times. Built with -DLOOPS=N, it needs no argument. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifndef LOOPS
#define LOOPS 1000
#endif

enum { PAGE = 4096 };

void spin(unsigned long loops);
__asm__(".text\n"
        ".globl spin\n"
        ".type spin, @function\n"
        "spin: .cfi_startproc\n"
        "1:  dec %rdi\n"
        "    jnz 1b\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size spin, . - spin\n");

__attribute__((noipa)) void touch(volatile char *memory, unsigned long pages)
{
    for (unsigned long page = 0; page < pages; page++)
        memory[page * PAGE] = 1;
}

__attribute__((noipa)) void step_idle(void)
{
    puts("never");
}

__attribute__((noipa)) void *step_spin(void *loops)
{
    spin((unsigned long)loops);
    __asm__ volatile(""); /* no tail call */
    return NULL;
}

int main(int argc, char **argv)
{
    unsigned long loops = argc > 1 ? strtoul(argv[1], NULL, 10) : LOOPS;
    unsigned long pages = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
    size_t size = (pages + 1) * PAGE;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_t thread;

    madvise(memory, size, MADV_NOHUGEPAGE);
    touch(memory, pages);
    if (argc > 3)
        return pthread_create(&thread, NULL, step_spin, (void *)loops) || pthread_join(thread, NULL);
    step_spin((void *)loops);
    puts("the program's own output");
    return 0;
}
