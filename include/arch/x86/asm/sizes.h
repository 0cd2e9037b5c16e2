/* The sizes that the instruction set and the ABI fix. */
#pragma once

enum { ARCH_SYSCALL_BYTES = 2, ARCH_FIELD_BYTES = 4, ARCH_CACHE_LINE = 64 };
enum { ARCH_RED_ZONE = 128 }; /* bytes below the stack pointer that a function may be using */
enum { ARCH_LONGEST_INSTRUCTION = 15, ARCH_JUMP_BYTES = 5 };
/* A jump, or an operand that is relative to the PC, reaches at least this far. */
enum { ARCH_JUMP_REACH = 0x7ff00000 };
/* A short jump reaches that many bytes back from its end, and one less forward. */
enum { ARCH_SHORT_JUMP_BYTES = 2, ARCH_SHORT_JUMP_REACH = 128 };
enum { ARCH_SIGRETURN_LOAD_BYTES = 7 }; /* mov $N,%rax, with which a signal trampoline starts */
