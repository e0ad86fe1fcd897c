.PHONY: bench-dump
bench-dump: $(BUILD)/wcprof
	$(Q)BUILD=$(BUILD) /usr/bin/python3 -u tests/bench/dump.py
