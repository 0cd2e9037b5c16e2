#   make lint  clang-format, clang-tidy, shellcheck, mandoc, and for the page prettier, eslint and tsc
.PHONY: objects lint lint-page tidy

# tests/cases and tests/programs exist to be profiled: the tests build them, and no linter reads them.
CHECKED_FOLDERS := $(SOURCE_FOLDERS) $(shell find include -type d) $(TEST_FOLDERS) \
	$(addprefix tests/,support sanitize soak fuzz bench) examples
CHECKED_SOURCES := $(wildcard $(CHECKED_FOLDERS:=/*.c) $(CHECKED_FOLDERS:=/*.cc))
CHECKED_HEADERS := $(wildcard $(CHECKED_FOLDERS:=/*.h))

# Found by how they start, so that a new one cannot be missed.
SHELL_SCRIPTS = $(shell grep -rIlE '^.(!.*[/ ](ba)?sh$$| shellcheck shell=)' \
	.ci completions examples packaging scripts tests --exclude='*.[ch]' --exclude='*.md')

objects: $(call objects_of,$(CHECKED_SOURCES))

lint: tidy lint-page
	clang-format --dry-run -Werror $(CHECKED_SOURCES) $(CHECKED_HEADERS)
	shellcheck -x $(SHELL_SCRIPTS)
	zsh -f -n completions/*.zsh
	fish --no-config --no-execute completions/*.fish
	mandoc -Tlint man/*.1

CHECKED_SCRIPTS := $(wildcard *.js src/output/html/script/*.js tests/output/browser/*.js tests/bench/*.js)

lint-page:
	node_modules/.bin/prettier --log-level warn --check $(CHECKED_SCRIPTS) $(PAGE_STYLES)
	node_modules/.bin/eslint --max-warnings 0 $(CHECKED_SCRIPTS)
	node_modules/.bin/tsc

tidy: $(patsubst %.o,%.tidy,$(call objects_of,$(CHECKED_SOURCES)))

# A tenth of the default, which takes longer than all the tests do.
ANALYZER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=22500

# The object stands for the source and every header that it includes.
$(BUILD)/%.tidy: %.c $(BUILD)/%.o .clang-tidy
	clang-tidy --quiet $< -- $(PROJECT_FLAGS) $(TEST_FLAGS) -fno-caret-diagnostics $(ANALYZER_BUDGET)
	@touch $@

$(BUILD)/%.tidy: %.cc $(BUILD)/%.o .clang-tidy
	clang-tidy --quiet $< -- $(CXX_FLAGS) -fno-caret-diagnostics $(ANALYZER_BUDGET)
	@touch $@
