# Builds build/fnstat. Honours CC, CPPFLAGS, CFLAGS and LDFLAGS, and installs no package.
# Each file in mk/ starts with the targets that it adds:
#
#   mk/install.mk  install, install-perforator, uninstall, dist, deb
#   mk/test.mk     test, sanitize, soak, fuzz
#   mk/lint.mk     lint
#   mk/bench.mk    bench
VERSION := 0.1.0
BUILD   ?= build
CFLAGS  ?= -O2 -g
OBJCOPY ?= objcopy
# Where LLVM 19 or later is, for its demangler: by default, the newest that Debian has installed.
LLVM_LIBRARIES := $(sort $(wildcard /usr/lib/llvm-[1-9][0-9]/lib/libLLVMDemangle.a))
LLVM_PREFIX    ?= $(or $(patsubst %/lib/libLLVMDemangle.a,%,$(lastword $(LLVM_LIBRARIES))),/usr)

# The folder under src/arch and include/arch.
ARCH := x86

# Not -I, with which include/linux would hide the kernel's headers.
INCLUDES      := -iquote include -iquote include/arch/$(ARCH) -iquote src
PROJECT_FLAGS := -std=gnu11 -Wall -Wextra -D_GNU_SOURCE $(INCLUDES) \
	-DFNSTAT_VERSION='"$(VERSION)"' -DAGENT_CODE_FILE='"$(BUILD)/agent.bin"' \
	-DPAGE_FOLDER='"$(BUILD)/page"'
LIBS          := -ldw -lelf -lZydis -liberty -lpfm -lyajl -lunistring -lz -llzma -lzstd -lm \
	-pthread $(LLVM_PREFIX)/lib/libLLVMDemangle.a -lsupc++ -static-libgcc
CXX_FLAGS      = -std=c++17 -Wall -Wextra -fno-exceptions -fno-rtti $(INCLUDES) \
	$(addprefix -isystem ,$(filter-out /usr/include,$(LLVM_PREFIX)/include))
LINK           = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

objects_of = $(patsubst %,$(BUILD)/%.o,$(basename $(wildcard $(1))))
quote      = '$(subst ','\'',$(1))'

SOURCE_FOLDERS := $(shell find src -path 'src/arch/*' -prune -o -type d -print) src/arch/$(ARCH)

MAIN     := $(BUILD)/src/cli/main.o
LIBRARY  := $(BUILD)/libfnstat.a
EXAMPLES := $(basename $(wildcard examples/*.c))

.PHONY: all clean FORCE
.SECONDARY:
.DELETE_ON_ERROR:
MAKEFLAGS += --no-print-directory --no-builtin-rules

all: $(BUILD)/fnstat $(EXAMPLES)

$(BUILD)/fnstat: $(MAIN) $(LINKED_IN) $(LIBRARY)
	$(LINK)

$(LIBRARY): $(filter-out $(MAIN),$(call objects_of,$(SOURCE_FOLDERS:=/*.c) $(SOURCE_FOLDERS:=/*.cc)))
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/%.o: %.c Makefile $(BUILD)/settings
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/%.o: %.cc Makefile $(BUILD)/settings
	@mkdir -p $(@D)
	$(CC) $(CXX_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The agent runs inside other programs, so it takes none of CFLAGS. It is compiled as one unit with
# the ledger, so that the ledger's actions are inlined in a probe.
AGENT_PARTS := $(filter-out %/import.c %/audit.c,$(wildcard src/count/ledger/*.c)) \
	src/count/agent/meter.c src/count/agent/hooks.c src/count/agent/ledger_callbacks.c src/count/agent/intervals.c
AGENT_FLAGS := -O2 -ffreestanding -fno-builtin -fPIE -fvisibility=hidden -mgeneral-regs-only \
	-fno-stack-protector -fno-stack-clash-protection -fcf-protection=none -fno-jump-tables \
	-fno-asynchronous-unwind-tables -ffunction-sections -U_FORTIFY_SOURCE
# Its entry saves and restores every register, so where the compiler allows, no function need.
# It leaves the direction flag as the program had it, so string instructions could run backwards.
AGENT_GCC := $(addprefix -fcall-used-,rbx r12 r13 r14 r15) -ffixed-rbp -mstringop-strategy=unrolled_loop
AGENT_FLAGS += $(shell $(CC) $(AGENT_GCC) -E -x c /dev/null >/dev/null 2>&1 && echo $(AGENT_GCC))
AGENT_LINK  := -nostdlib -pie -Wl,--no-dynamic-linker,--gc-sections,--build-id=none,-e,0,-T,src/count/agent/agent.ld

$(BUILD)/agent.elf: src/arch/x86/agent_entry.S src/count/agent/probe.c src/count/agent/agent.ld $(AGENT_PARTS) \
		include/count/agent.h include/count/ledger.h include/binary/probe_action.h \
		src/count/agent/private.h $(wildcard src/count/ledger/*.h) \
		Makefile $(BUILD)/settings
	$(CC) $(PROJECT_FLAGS) $(AGENT_FLAGS) $(AGENT_PARTS:%=-include %) -S -o $(BUILD)/agent.s src/count/agent/probe.c
	@! grep -E '^\s*rep[ ;]+(movs|stos)' $(BUILD)/agent.s || { echo 'The agent must have no string instruction.' >&2; false; }
	$(CC) $(INCLUDES) $(AGENT_LINK) -o $@ src/arch/x86/agent_entry.S $(BUILD)/agent.s

$(BUILD)/agent.bin: $(BUILD)/agent.elf
	$(OBJCOPY) -O binary -j .text $< $@

$(BUILD)/src/count/agent/code.o: $(BUILD)/agent.bin

# A page has one script and one style sheet, and its security policy names their sums.
PAGE_START   := src/output/html/script/main.js
PAGE_SCRIPTS := $(filter-out $(PAGE_START),$(sort $(wildcard src/output/html/script/*.js))) $(PAGE_START)
PAGE_STYLES  := $(sort $(wildcard src/output/html/style/*.css))

$(BUILD)/page/all.js: $(PAGE_SCRIPTS) Makefile $(BUILD)/settings
	@mkdir -p $(@D)
	sed -e '/^import .*;$$/d' -e '/^import /,/;$$/d' $(PAGE_SCRIPTS) >$@

$(BUILD)/page/all.css: $(PAGE_STYLES) Makefile $(BUILD)/settings
	@mkdir -p $(@D)
	cat $(PAGE_STYLES) >$@

$(BUILD)/page/%.sha256: $(BUILD)/page/%
	sha256sum <$< >$@

$(BUILD)/src/output/html/document.o: $(BUILD)/page/all.js.sha256 $(BUILD)/page/all.css.sha256

# Written again only when a setting has changed, which then rebuilds everything.
SETTINGS := $(strip $(CURDIR) $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(LLVM_PREFIX))
ifneq ($(SETTINGS),$(file <$(BUILD)/settings))
$(BUILD)/settings: FORCE
endif
$(BUILD)/settings:
	@mkdir -p $(@D)
	@printf '%s\n' $(call quote,$(SETTINGS)) >$@

# Not CFLAGS: the examples are about what -O2 makes of them.
$(EXAMPLES): %: %.c $(wildcard examples/*.h)
	$(CC) -O2 -g -pthread -o $@ $<

clean:
	rm -rf $(BUILD) $(EXAMPLES)

include mk/install.mk mk/test.mk mk/lint.mk mk/bench.mk
-include $(patsubst %.o,%.d,$(call objects_of,$(CHECKED_SOURCES)))
