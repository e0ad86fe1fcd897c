# It needs root, for a PID namespace in which --all meets only the benchmark's own processes.
BENCHMARKS += bench-machine
.PHONY: bench-machine
bench-machine: $(BUILD)/wcprof
	$(Q)BUILD=$(BUILD) unshare --pid --fork --mount-proc --kill-child \
	    /usr/bin/python3 -u tests/bench/machine.py
