# What the agent's build needs on x86. Its entry saves no vector register.
AGENT_ARCH_FLAGS := -mgeneral-regs-only -fcf-protection=none
# It saves and restores every other, so where the compiler allows, no function need.
# It leaves the direction flag as the program had it, so string instructions could run backwards.
AGENT_GCC := $(addprefix -fcall-used-,rbx r12 r13 r14 r15) -ffixed-rbp -mstringop-strategy=unrolled_loop
AGENT_ARCH_FLAGS += $(shell $(CC) $(AGENT_GCC) -E -x c /dev/null >/dev/null 2>&1 && echo $(AGENT_GCC))
AGENT_FORBIDDEN  := ^\s*rep[ ;]+(movs|stos)
