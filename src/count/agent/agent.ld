/* The agent is one piece of code and constants, which must work at any address. */
PHDRS { code PT_LOAD FLAGS(5); rest PT_LOAD FLAGS(6); dynamic PT_DYNAMIC; }
SECTIONS {
    .text 0 : { KEEP(*(.header)) *(.text .text.* .rodata .rodata.*) } :code
    .dynamic : ALIGN(4096) { *(.dynamic) } :rest :dynamic
    .unwanted : { *(.data .data.* .bss .bss.* .got) } :rest
    .rela.dyn : { *(.rela.*) }
    /DISCARD/ : { *(.note.* .comment .eh_frame) }
}
ASSERT(SIZEOF(.unwanted) == 0 && SIZEOF(.rela.dyn) == 0, "the agent has data or relocations")
