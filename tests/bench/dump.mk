.PHONY: bench-dump
bench-dump: $(BUILD)/wcprof
	$(Q)BUILD=$(BUILD) /usr/bin/python3 -u tests/bench/dump.py

.PHONY: bench-holders
bench-holders: $(BUILD)/wcprof
	$(Q)BUILD=$(BUILD) /usr/bin/python3 -u tests/bench/holders.py
