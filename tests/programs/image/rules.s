# Unwind entries with the rarer rules and expressions. It is a seed of the fuzzer, and is never run.
	.text
	.globl	offsets, expressions
	.type	offsets, @function
offsets:
	.cfi_startproc
	.cfi_signal_frame
	.cfi_def_cfa rbp, 16
	.cfi_offset rbp, -16
	.cfi_val_offset rbx, 8
	.cfi_register r12, r13
	.cfi_same_value r14
	.cfi_undefined r15
	nop
	.cfi_remember_state
	.cfi_def_cfa_register rsp
	.cfi_restore rbp
	nop
	.cfi_restore_state
	ret
	.cfi_endproc
	.size	offsets, . - offsets

	.type	expressions, @function
expressions:
	.cfi_startproc
	# The frame, as in a PLT: rsp + 8 + (((rip & 15) >= 11) << 3)
	.cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22
	# rbx is at the word that rsp + 8 holds, plus 16
	.cfi_escape 0x10, 3, 5, 0x77, 8, 0x06, 0x23, 16
	# rbp is -2 * 3 - 4, with a constant dropped
	.cfi_escape 0x16, 6, 11, 0x09, 0xfe, 0x10, 3, 0x1e, 0x11, 4, 0x1c, 0x08, 1, 0x13
	nop
	ret
	.cfi_endproc
	.size	expressions, . - expressions
	.section .note.GNU-stack, "", @progbits
