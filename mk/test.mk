#   make test      every test; TESTS='attach go' picks files, and ONLY='*stop*' tests
#   make sanitize  the tests under ASan and UBSan, but for SLOW_TESTS
#   make fuzz      each fuzzer for FUZZ_SECONDS; FUZZERS=image picks one
#   make stress    the programs in tests/soak; SOAKS=attach picks, SOAK_PERCENT=10 scales the rounds,
#                  and SOAK_SEED=7 seeds them
#   make accuracy  of those, only the matrix of compilers, with its tables; TOOLCHAINS is the folder
#                  that has, or is to get, conda-forge's compilers
#   make soak      what is too slow for CI: stress, every test under the sanitizers, the
#                  packages built and used, and the fuzzers
.PHONY: tests test sanitize fuzz run-fuzzers stress toolchains suite-packages accuracy soak

TEST_SOURCES := $(wildcard tests/*/*_test.c tests/arch/$(ARCH)/*_test.c)
TEST_FOLDERS := $(sort $(patsubst %/,%,$(dir $(TEST_SOURCES))))
TESTS        = $(patsubst %_test.c,%,$(notdir $(TEST_SOURCES)))
SLOW_TESTS   = all_real attach completion differential function inline install jump_hot manual page \
	real_programs region stacks
SOAKS        = $(patsubst tests/soak/%_soak.c,%,$(wildcard tests/soak/*_soak.c))
FUZZERS      = $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS = 60
TOOLCHAINS  ?= $(BUILD)/toolchains

TEST_FLAGS    := -iquote tests -DSOURCE_ROOT='"$(CURDIR)"' -DBUILD_ROOT='"$(abspath $(BUILD))"'
SANITIZE      := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
TEST_SUPPORT  := $(call objects_of,tests/support/*.c)
# The longest start first, so that no core waits for them at the end.
LONGEST_TESTS := $(filter cases exact jump sample_stacks $(SLOW_TESTS),$(TESTS))
test_program   = $(or $(patsubst %.c,$(BUILD)/%,$(filter %/$(1)_test.c,$(TEST_SOURCES))),\
	$(error There is no $(1)_test.c under tests))
TEST_PROGRAMS := $(foreach name,$(LONGEST_TESTS) $(filter-out $(LONGEST_TESTS),$(TESTS)),\
	$(call test_program,$(name)))
SOAK_SUPPORT  := $(filter-out %_soak.o,$(call objects_of,tests/soak/*.c))
SOAK_PROGRAMS := $(SOAKS:%=$(BUILD)/tests/soak/%_soak)

$(BUILD)/tests/%.o: PROJECT_FLAGS += $(TEST_FLAGS)
# Tests read JSON with another library than fnstat does.
$(BUILD)/tests/%: private LIBS += -ljansson

$(BUILD)/tests/%_test: $(BUILD)/tests/%_test.o $(TEST_SUPPORT) $(LINKED_IN) $(LIBRARY)
	$(LINK) -lcmocka

tests: $(TEST_PROGRAMS)

test: all tests
	@$(RUN_TESTS_WITH) scripts/run-tests $(TEST_PROGRAMS)

sanitize:
	+@scripts/run-sanitized $(MAKE) objects test BUILD=$(BUILD)/sanitize CC=clang \
		CFLAGS='$(SANITIZE) -Werror' LINKED_IN=$(BUILD)/sanitize/tests/sanitize/options.o \
		TESTS='$(filter-out $(SLOW_TESTS),$(TESTS))'

# scripts/run-sanitized makes a new folder for each run's reports.
ifdef SANITIZER_REPORTS
$(LINKED_IN): PROJECT_FLAGS += -DSANITIZER_REPORTS='"$(SANITIZER_REPORTS)"'
$(LINKED_IN): FORCE
# So everything is linked again each time, which lld does in a third of the time.
LIBS += $(if $(shell command -v ld.lld),-fuse-ld=lld)
endif

# Seeds are in tests/fuzz/NAME_seeds; what fails is left in build/fuzz.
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

$(BUILD)/tests/soak/%_soak: $(BUILD)/tests/soak/%_soak.o $(SOAK_SUPPORT) $(TEST_SUPPORT) $(LINKED_IN) $(LIBRARY)
	$(LINK) -lcmocka

# One at a time, since each loads the machine as it sees fit.
stress: all $(SOAK_PROGRAMS) $(if $(filter accuracy,$(SOAKS)),toolchains) \
		$(if $(filter suites,$(SOAKS)),suite-packages)
	@TOOLCHAINS='$(abspath $(TOOLCHAINS))' TEST_JOBS=1 scripts/run-tests $(SOAK_PROGRAMS)

toolchains:
	@scripts/fetch-toolchains '$(abspath $(TOOLCHAINS))'

suite-packages:
	@scripts/fetch-suites

accuracy:
	+@$(MAKE) --no-print-directory stress SOAKS=accuracy
	@grep '^|' $(BUILD)/tests/soak/accuracy_soak.log

soak:
	$(MAKE) stress
	$(MAKE) sanitize SLOW_TESTS=
	scripts/check-packages
	$(MAKE) fuzz
