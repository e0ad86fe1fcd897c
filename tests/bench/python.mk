.PHONY: bench-python
bench-python: $(BUILD)/wcprof
	$(Q)BUILD=$(BUILD) /usr/bin/python3 -u tests/bench/python_cost.py $(BENCH_FLAGS)
