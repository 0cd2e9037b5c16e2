# Builds build/fnstat. Honours CC, CPPFLAGS, CFLAGS, LDFLAGS, PREFIX and DESTDIR; installs no package.
VERSION := 0.1.0
BUILD   ?= build
PREFIX  ?= /usr/local
CFLAGS  ?= -O2 -g

PROJECT_FLAGS := -std=gnu11 -Wall -Wextra -D_GNU_SOURCE -DFNSTAT_VERSION='"$(VERSION)"' -Iinclude
LIBS          := -ldw -lelf -lZydis -liberty -lpfm -ljansson -lm

SOURCES := $(wildcard src/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN    := $(BUILD)/src/cli/main.o
LIBRARY := $(BUILD)/libfnstat.a

TESTS        := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*_test.c))
TEST_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))

.PHONY: all tests install clean
.SECONDARY:

all: $(BUILD)/fnstat

$(BUILD)/fnstat: $(MAIN) $(LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(LIBRARY): $(filter-out $(MAIN),$(OBJECTS))
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

tests: $(TESTS)

$(BUILD)/tests/%.o: PROJECT_FLAGS += -Isrc -DSOURCE_ROOT='"$(CURDIR)"' -DBUILD_ROOT='"$(abspath $(BUILD))"'

$(BUILD)/tests/%_test: $(BUILD)/tests/%_test.o $(TEST_SUPPORT) $(LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

install: $(BUILD)/fnstat
	install -D -m 755 $(BUILD)/fnstat '$(DESTDIR)$(PREFIX)/bin/fnstat'
	install -D -m 644 man/fnstat.1 '$(DESTDIR)$(PREFIX)/share/man/man1/fnstat.1'

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(TESTS:=.d) $(TEST_SUPPORT:.o=.d)
