.PHONY: bench-long-run
bench-long-run: $(BUILD)/wcprof
	$(Q)BUILD=$(BUILD) /usr/bin/python3 -u tests/bench/long_run.py
