/* `work N`: spin runs 2 * N + 2 instructions, outer calls it once, and idle is never called. */
#include <stdlib.h>

void spin(long turns);
__asm__(".text\n"
        ".globl spin\n"
        ".type spin, @function\n"
        "spin: .cfi_startproc\n"
        "    mov %rdi, %rax\n"
        "1:  dec %rax\n"
        "    jnz 1b\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size spin, . - spin\n");

void outer(long turns)
{
    spin(turns);
}

void idle(void)
{
}

int main(int argc, char **argv)
{
    outer(atol(argv[1]));
    return argc > 2;
}
