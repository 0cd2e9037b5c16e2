# Builds build/fnstat. Honours CC, CPPFLAGS, CFLAGS, LDFLAGS, PREFIX and DESTDIR; installs no package.
#
#   make test      every test; TESTS='attach go' picks files, and ONLY='*stop*' end-to-end tests
#   make lint      clang-format, clang-tidy, shellcheck, mandoc, and for the page prettier, eslint and tsc
#   make sanitize  the tests under ASan and UBSan, but for SLOW_TESTS
#   make soak      all of them under ASan and UBSan, then the fuzzers
#   make fuzz      each fuzzer for FUZZ_SECONDS; FUZZERS=image picks one
#   make bench     speed and memory against their targets; ROWS=memory picks rows
VERSION := 0.1.0
BUILD   ?= build
PREFIX  ?= /usr/local
CFLAGS  ?= -O2 -g
OBJCOPY ?= objcopy

TESTS        = $(patsubst tests/%_test.c,%,$(wildcard tests/*_test.c))
SLOW_TESTS   = all_real attach differential go inline jump_hot page real_programs region
FUZZERS      = $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS = 60

PROJECT_FLAGS := -std=gnu11 -Wall -Wextra -D_GNU_SOURCE -Iinclude \
	-DFNSTAT_VERSION='"$(VERSION)"' -DAGENT_CODE_FILE='"$(BUILD)/agent.bin"' \
	-DPAGE_FOLDER='"$(BUILD)/page"'
TEST_FLAGS    := -Isrc -DSOURCE_ROOT='"$(CURDIR)"' -DBUILD_ROOT='"$(abspath $(BUILD))"'
SANITIZE      := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
LIBS          := -ldw -lelf -lZydis -liberty -lpfm -ljansson -lz -lm -pthread
LINK           = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# tests/cases and tests/programs exist to be profiled: the tests build them, and no linter reads them.
CHECKED_FOLDERS := src/* include tests tests/support tests/sanitize tests/fuzz tests/bench examples
CHECKED_SOURCES := $(wildcard $(CHECKED_FOLDERS:=/*.c))
CHECKED_HEADERS := $(wildcard $(CHECKED_FOLDERS:=/*.h))

objects_of = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(1)))
MAIN          := $(BUILD)/src/cli/main.o
LIBRARY       := $(BUILD)/libfnstat.a
EXAMPLES      := $(basename $(wildcard examples/*.c))
TEST_PROGRAMS := $(TESTS:%=$(BUILD)/tests/%_test)

.PHONY: all objects tests test lint lint-page tidy sanitize soak fuzz run-fuzzers bench install clean FORCE
.SECONDARY:
.DELETE_ON_ERROR:
MAKEFLAGS += --no-print-directory

# ---- The product ----

all: $(BUILD)/fnstat $(EXAMPLES)

$(BUILD)/fnstat: $(MAIN) $(LINKED_IN) $(LIBRARY)
	$(LINK)

$(LIBRARY): $(filter-out $(MAIN),$(call objects_of,src/*/*.c))
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/%.o: %.c Makefile $(BUILD)/settings
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The agent runs inside other programs, so it takes none of CFLAGS. It is compiled as one unit with
# the ledger, so that the ledger's actions are inlined in a probe.
AGENT_PARTS := src/ledger/ledger.c src/ledger/account.c src/ledger/tree.c src/agent/meter.c
AGENT_FLAGS := -O2 -ffreestanding -fno-builtin -fPIE -fvisibility=hidden -mgeneral-regs-only \
	-fno-stack-protector -fno-stack-clash-protection -fcf-protection=none -fno-jump-tables \
	-fno-asynchronous-unwind-tables -ffunction-sections -U_FORTIFY_SOURCE
# Its entry saves and restores every register, so where the compiler allows, no function need.
AGENT_UNSAVED := $(addprefix -fcall-used-,rbx r12 r13 r14 r15) -ffixed-rbp
AGENT_FLAGS += $(shell $(CC) $(AGENT_UNSAVED) -E -x c /dev/null >/dev/null 2>&1 && echo $(AGENT_UNSAVED))
AGENT_LINK  := -nostdlib -pie -Wl,--no-dynamic-linker,--gc-sections,--build-id=none,-e,0,-T,src/agent/agent.ld

$(BUILD)/agent.elf: src/agent/entry.S src/agent/probe.c src/agent/agent.ld $(AGENT_PARTS) \
		include/agent.h include/ledger.h src/ledger/account.h src/ledger/quick.h Makefile $(BUILD)/settings
	$(CC) $(PROJECT_FLAGS) $(AGENT_FLAGS) $(AGENT_PARTS:%=-include %) -S -o $(BUILD)/agent.s src/agent/probe.c
	$(CC) -Iinclude $(AGENT_LINK) -o $@ src/agent/entry.S $(BUILD)/agent.s

$(BUILD)/agent.bin: $(BUILD)/agent.elf
	$(OBJCOPY) -O binary -j .text $< $@

$(BUILD)/src/agent/code.o: $(BUILD)/agent.bin

# A page has one script and one style sheet, and its security policy names their sums.
PAGE_START   := src/page/script/main.js
PAGE_SCRIPTS := $(filter-out $(PAGE_START),$(sort $(wildcard src/page/script/*.js))) $(PAGE_START)
PAGE_STYLES  := $(sort $(wildcard src/page/style/*.css))

$(BUILD)/page/all.js: $(PAGE_SCRIPTS) Makefile $(BUILD)/settings
	@mkdir -p $(@D)
	sed -e '/^import .*;$$/d' -e '/^import /,/;$$/d' $(PAGE_SCRIPTS) >$@

$(BUILD)/page/all.css: $(PAGE_STYLES) Makefile $(BUILD)/settings
	@mkdir -p $(@D)
	cat $(PAGE_STYLES) >$@

$(BUILD)/page/%.sha256: $(BUILD)/page/%
	sha256sum <$< >$@

$(BUILD)/src/page/document.o: $(BUILD)/page/all.js.sha256 $(BUILD)/page/all.css.sha256

# Written again only when a setting has changed, which then rebuilds everything.
SETTINGS := $(strip $(CURDIR) $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS))
ifneq ($(SETTINGS),$(file <$(BUILD)/settings))
$(BUILD)/settings: FORCE
endif
$(BUILD)/settings:
	@mkdir -p $(@D)
	@printf '%s\n' '$(subst ','\'',$(SETTINGS))' >$@

# Not CFLAGS: the examples are about what -O2 makes of them.
$(EXAMPLES): %: %.c $(wildcard examples/*.h)
	$(CC) -O2 -g -pthread -o $@ $<

install: $(BUILD)/fnstat
	install -D -m 755 $(BUILD)/fnstat '$(DESTDIR)$(PREFIX)/bin/fnstat'
	install -D -m 644 man/fnstat.1 '$(DESTDIR)$(PREFIX)/share/man/man1/fnstat.1'

clean:
	rm -rf $(BUILD) $(EXAMPLES)

# ---- Tests ----

$(BUILD)/tests/%.o: PROJECT_FLAGS += $(TEST_FLAGS)

$(BUILD)/tests/%_test: $(BUILD)/tests/%_test.o $(call objects_of,tests/support/*.c) $(LINKED_IN) $(LIBRARY)
	$(LINK) -lcmocka

objects: $(call objects_of,$(CHECKED_SOURCES))

tests: $(TEST_PROGRAMS)

test: all tests
	@scripts/run-tests $(TEST_PROGRAMS)

sanitize:
	+@scripts/run-sanitized $(MAKE) objects test BUILD=$(BUILD)/sanitize CC=clang \
		CFLAGS='$(SANITIZE) -Werror' LINKED_IN=$(BUILD)/sanitize/tests/sanitize/options.o \
		TESTS='$(filter-out $(SLOW_TESTS),$(TESTS))'

# scripts/run-sanitized makes a new folder for each run's reports.
ifdef SANITIZER_REPORTS
$(LINKED_IN): PROJECT_FLAGS += -DSANITIZER_REPORTS='"$(SANITIZER_REPORTS)"'
$(LINKED_IN): FORCE
endif

soak:
	$(MAKE) sanitize SLOW_TESTS=
	$(MAKE) fuzz

# ---- Linters ----

lint: tidy lint-page
	clang-format --dry-run -Werror $(CHECKED_SOURCES) $(CHECKED_HEADERS)
	shellcheck -x .ci/run scripts/* $(wildcard examples/sweep examples/*.sh examples/*/*.sh)
	mandoc -Tlint man/*.1

CHECKED_SCRIPTS := $(wildcard *.js src/page/script/*.js tests/page/*.js tests/bench/*.js)

lint-page:
	node_modules/.bin/prettier --log-level warn --check $(CHECKED_SCRIPTS) $(PAGE_STYLES)
	node_modules/.bin/eslint --max-warnings 0 $(CHECKED_SCRIPTS)
	node_modules/.bin/tsc

tidy: $(CHECKED_SOURCES:%.c=$(BUILD)/%.tidy)

# A tenth of the default, which takes longer than all the tests do.
ANALYZER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=22500

# The object stands for the source and every header that it includes.
$(BUILD)/%.tidy: %.c $(BUILD)/%.o .clang-tidy
	clang-tidy --quiet $< -- $(PROJECT_FLAGS) $(TEST_FLAGS) -fno-caret-diagnostics $(ANALYZER_BUDGET)
	@touch $@

# ---- Fuzzers ---- Seeds are in tests/fuzz/NAME_seeds; what fails is left in build/fuzz.

fuzz:
	$(MAKE) run-fuzzers BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link'

run-fuzzers: $(FUZZERS:%=run-fuzzer-%)

run-fuzzer-%: $(BUILD)/tests/fuzz/%_fuzz FORCE
	@mkdir -p $(BUILD)/$*_corpus
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -close_fd_mask=3 -artifact_prefix=$(BUILD)/$*- \
		$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) \
		$(BUILD)/$*_corpus $(wildcard tests/fuzz/$*_seeds)

$(BUILD)/tests/fuzz/%_fuzz: $(BUILD)/tests/fuzz/%_fuzz.o $(LIBRARY)
	$(LINK) -fsanitize=fuzzer

# ---- Benchmarks ----

bench: $(BUILD)/fnstat $(addprefix $(BUILD)/tests/bench/,bench floor workload wide)
	@$(BUILD)/tests/bench/bench $(ROWS)

$(BUILD)/tests/bench/bench: $(call objects_of,$(addprefix tests/bench/,bench.c *_rounds.c trial.c)) $(LIBRARY)
	$(LINK)

$(addprefix $(BUILD)/tests/bench/,floor workload make_wide): %: %.o
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^

$(BUILD)/tests/bench/libwide.so: $(BUILD)/tests/bench/make_wide
	$< >$(@D)/libwide.c
	$(CC) -O2 -shared -fPIC -o $@ $(@D)/libwide.c

$(BUILD)/tests/bench/wide: $(BUILD)/tests/bench/wide.o $(BUILD)/tests/bench/libwide.so
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $< -L$(@D) -lwide -Wl,-rpath,'$$ORIGIN'

-include $(CHECKED_SOURCES:%.c=$(BUILD)/%.d)
