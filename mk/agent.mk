# The agent runs inside other programs, so it takes none of CFLAGS. It is compiled as one unit with
# the ledger, so that the ledger's actions are inlined in a probe.
include src/arch/$(ARCH)/agent.mk

AGENT_ENTRY := src/arch/$(ARCH)/agent_entry.S
AGENT_PARTS := $(filter-out %/import.c %/audit.c %/probe.c, \
	$(wildcard src/count/ledger/*.c src/count/agent/*.c))
AGENT_FLAGS := -O2 -ffreestanding -fno-builtin -fPIE -fvisibility=hidden -fno-stack-protector \
	-fno-stack-clash-protection -fno-jump-tables -fno-asynchronous-unwind-tables \
	-ffunction-sections -U_FORTIFY_SOURCE $(AGENT_ARCH_FLAGS)
AGENT_LINK  := -nostdlib -pie -Wl,--no-dynamic-linker,--gc-sections,--build-id=none,-e,0,-T,src/count/agent/agent.ld

$(BUILD)/agent.s: src/count/agent/probe.c mk/agent.mk src/arch/$(ARCH)/agent.mk Makefile $(BUILD)/settings
	$(CC) $(PROJECT_FLAGS) $(AGENT_FLAGS) $(AGENT_PARTS:%=-include %) -MMD -MP -MT $@ -S -o $@ $<
	@! grep -E '$(AGENT_FORBIDDEN)' $@ || { echo 'The agent must not have that instruction.' >&2; false; }

$(BUILD)/agent.elf: $(AGENT_ENTRY) $(BUILD)/agent.s src/count/agent/agent.ld
	$(CC) $(INCLUDES) $(AGENT_LINK) -o $@ $(AGENT_ENTRY) $(BUILD)/agent.s

$(BUILD)/agent.bin: $(BUILD)/agent.elf
	$(OBJCOPY) -O binary -j .text $< $@

$(BUILD)/src/arch/$(ARCH)/agent_code.o: $(BUILD)/agent.bin

-include $(BUILD)/agent.d
