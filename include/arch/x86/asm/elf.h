/* How compilers and linkers write a file for this processor. */
#pragma once

#define ARCH_NAME "x86-64"
#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_RELOCATION_RELATIVE R_X86_64_RELATIVE
#define ARCH_RELOCATION_IFUNC R_X86_64_IRELATIVE

enum {
    ARCH_CALL_PUSHES = 8,    /* bytes of stack */
    ARCH_RETURN_COLUMN = 16, /* in unwind tables */
    ARCH_STUB_BYTES = 16,    /* of an entry in the PLT */
    ARCH_SHORTEST_CALL = 2,
    ARCH_LONGEST_CALL = 8,
    ARCH_GOT_CALL_BYTES = 6,
    /* Of those that can reach another function. A jump is as long as a call. */
    ARCH_CALL_BYTES = 5,
    ARCH_BRANCH_BYTES = 6,
};

/* The unwind rules at a function's entry, for a data factor of -8. */
#define ARCH_ENTRY_RULES                                                                           \
    DW_CFA_def_cfa, ARCH_SP, ARCH_CALL_PUSHES, DW_CFA_offset | ARCH_RETURN_COLUMN, 1
