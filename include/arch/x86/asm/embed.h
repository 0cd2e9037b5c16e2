/* A file's bytes as a string, put in at build time by the assembler. */
#pragma once

#define EMBED_FILE(symbol, path)                                                                   \
    __asm__(".pushsection .rodata\n"                                                               \
            ".globl " #symbol "\n" #symbol ": .incbin \"" path "\"\n"                              \
            ".byte 0\n"                                                                            \
            ".popsection\n");                                                                      \
    extern const char(symbol)[]
