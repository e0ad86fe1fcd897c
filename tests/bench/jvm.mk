.PHONY: bench-jvm
bench-jvm: $(BUILD)/wcprof
	$(Q)BUILD=$(BUILD) /usr/bin/python3 -u tests/bench/jvm.py $(BENCH_FLAGS)
