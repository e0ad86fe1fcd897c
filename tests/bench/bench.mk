# `make bench` runs every benchmark, one after another; `make bench-NAME` runs one.
# BENCH_FLAGS go to the benchmarks of this file.
OWN_BENCHMARKS := bench-sampling bench-throughput bench-latency
BENCHMARKS := $(OWN_BENCHMARKS) bench-replay bench-dump bench-holders bench-symbolize bench-stacks \
              bench-python bench-jvm bench-goroutines bench-reports bench-page bench-long-run
BENCH_PROGRAMS := $(addprefix $(BUILD)/bench/,workload plain_loop floor)

.PHONY: bench bench-replay $(OWN_BENCHMARKS)
bench:
	$(Q)for name in $(BENCHMARKS); do echo "== $$name"; $(MAKE) -s $$name || exit; done

$(OWN_BENCHMARKS): bench-%: $(BUILD)/wcprof $(BENCH_PROGRAMS)
	$(Q)BUILD=$(BUILD) /usr/bin/python3 -u tests/bench/$*.py $(BENCH_FLAGS)

$(BENCH_PROGRAMS): $(BUILD)/bench/%: tests/bench/%.c tests/bench/ticker.h tests/targets/target.h
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D) && $(CC) $(PROJECT_FLAGS) -Itests/targets -O2 -g -o $@ $< \
	    -Wl,--as-needed $(shell $(PKG_CONFIG) --libs libunwind-ptrace libunwind-generic)

bench-replay: $(BUILD)/bench/replay
	$(Q)$<

$(BUILD)/bench/replay: tests/bench/replay.c $(BUILD)/libwcprof.a
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D) && $(COMPILE) $(LDFLAGS) -o $@ $^ $(LIBS)
