#   make bench  speed and memory against their targets; ROWS=memory picks rows
.PHONY: bench

bench: $(BUILD)/fnstat $(addprefix $(BUILD)/tests/bench/,bench floor growth workload wide)
	@$(BUILD)/tests/bench/bench $(ROWS)

$(BUILD)/tests/bench/bench: $(call objects_of,$(addprefix tests/bench/,bench.c *_rounds.c trial.c)) $(LIBRARY)
	$(LINK)

$(addprefix $(BUILD)/tests/bench/,floor growth workload make_wide): %: %.o
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^

$(BUILD)/tests/bench/libwide.so: $(BUILD)/tests/bench/make_wide
	$< >$(@D)/libwide.c
	$(CC) -O2 -shared -fPIC -o $@ $(@D)/libwide.c

$(BUILD)/tests/bench/wide: $(BUILD)/tests/bench/wide.o $(BUILD)/tests/bench/libwide.so
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $< -L$(@D) -lwide -Wl,-rpath,'$$ORIGIN'
