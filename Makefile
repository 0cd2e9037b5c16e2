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

include mk/agent.mk mk/install.mk mk/test.mk mk/lint.mk mk/bench.mk
-include $(patsubst %.o,%.d,$(call objects_of,$(CHECKED_SOURCES)))
