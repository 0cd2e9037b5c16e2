/* A file's bytes as a string, put in at build time by the assembler. */
#ifndef FNSTAT_ARCH_X86_ASM_EMBED_H
#define FNSTAT_ARCH_X86_ASM_EMBED_H

#define EMBED_FILE(symbol, path)                                                                   \
    __asm__(".pushsection .rodata\n"                                                               \
            ".globl " #symbol "\n" #symbol ": .incbin \"" path "\"\n"                              \
            ".byte 0\n"                                                                            \
            ".popsection\n");                                                                      \
    extern const char(symbol)[]

#endif
