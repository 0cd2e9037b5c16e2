/* Functions whose control flow is hard to follow. They are decoded, and never run. A label that
 * starts with a function's name marks a place that the tests ask about. */
#define FUNCTION(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define PLACE(name) .globl name; .type name, @object; .size name, 1; name:

    .text
FUNCTION(main)
    ret
END(main)

FUNCTION(two_returns)
    test %edi, %edi
    jz 1f
PLACE(two_returns_first)
    ret
1:  mov $0xc3c3c3c3, %eax
PLACE(two_returns_second)
    ret
END(two_returns)

FUNCTION(tails)
    test %edi, %edi
PLACE(tails_branch)
    jz main
PLACE(tails_indirect)
    jmp *%rsi
END(tails)

FUNCTION(spins)
1:  dec %edi
    jnz 1b
    ret
END(spins)

FUNCTION(falls_off)
    inc %edi
END(falls_off)

FUNCTION(jumps_into_instruction)
    test %edi, %edi
    jz 1f + 1
1:  incq (%rsi)
    ret
END(jumps_into_instruction)

FUNCTION(skips_lock_prefix)
    test %edi, %edi
    jz 1f + 1
1:  lock incl (%rsi)
PLACE(skips_lock_prefix_return)
    ret
END(skips_lock_prefix)

FUNCTION(holds_data)
    jmp 1f
    .byte 0xc3, 0xc3
1:
PLACE(holds_data_return)
    ret
END(holds_data)

FUNCTION(points_at_data)
    lea 1f(%rip), %rdi
PLACE(points_at_data_jump)
    jmp *%rsi
1:  .byte 0xc3
END(points_at_data)

FUNCTION(has_data_after_abort)
    call abort@PLT
    .byte 0xc3
END(has_data_after_abort)

FUNCTION(switches)
    lea .Loffsets(%rip), %rcx
1:  cmp $1, %edi
    ja 2f
    movslq (%rcx,%rdi,4), %rax
    add %rcx, %rax
PLACE(switches_jump)
    jmp *%rax
.Lzero:
    inc %edi
    jmp 1b
.Lone:
    nop
.Lbeyond:
PLACE(switches_beyond)
    inc %eax
2:
PLACE(switches_return)
    ret
END(switches)

FUNCTION(threads)
    push %rbx
    .cfi_adjust_cfa_offset 8
    lea .Lpointers(%rip), %rbx
PLACE(threads_jump)
    jmp *(%rbx,%rdi,8)
.Lagain:
    inc %edi
    jmp *(%rbx,%rdi,8)
.Ldone:
    pop %rbx
    .cfi_adjust_cfa_offset -8
PLACE(threads_return)
    ret
END(threads)

FUNCTION(has_cold_piece)
    push %rbx
    .cfi_adjust_cfa_offset 8
    test %edi, %edi
    jz .Lcold
    pop %rbx
    .cfi_adjust_cfa_offset -8
PLACE(has_cold_piece_return)
    ret
END(has_cold_piece)

    .cfi_startproc
    .cfi_adjust_cfa_offset 8
.Lcold:
    pop %rbx
    .cfi_adjust_cfa_offset -8
PLACE(has_cold_piece_cold_return)
    ret
    .cfi_endproc

FUNCTION(uses_thunk)
    nop
PLACE(uses_thunk_return)
    jmp __x86_return_thunk
END(uses_thunk)

FUNCTION(__x86_return_thunk)
    ret
END(__x86_return_thunk)

FUNCTION(nests)
    mov $3, %eax
1:
PLACE(nests_outer)
    mov $3, %ecx
2:
PLACE(nests_inner)
    dec %ecx
    jnz 2b
PLACE(nests_between)
    dec %eax
    jnz 1b
PLACE(nests_return)
    ret
END(nests)

    .globl has_no_unwind_entry
    .type has_no_unwind_entry, @function
has_no_unwind_entry:
    push %rbp
    mov %rsp, %rbp
    sub $32, %rsp
PLACE(has_no_unwind_entry_fixed)
    sub %rdi, %rsp
PLACE(has_no_unwind_entry_varying)
    leave
PLACE(has_no_unwind_entry_return)
    ret
    .size has_no_unwind_entry, . - has_no_unwind_entry

    .section .rodata
.Loffsets:
    .long .Lzero - .Loffsets, .Lone - .Loffsets, .Lbeyond - .Loffsets

    .section .data.rel.ro, "aw"
.Lpointers:
    .quad .Lagain, .Ldone, 0

    .section .note.GNU-stack, "", @progbits
