.PHONY: bench-stacks
bench-stacks: $(BUILD)/wcprof
	$(Q)BUILD=$(BUILD) /usr/bin/python3 -u tests/bench/stacks.py
