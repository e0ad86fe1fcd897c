.PHONY: bench-goroutines
bench-goroutines: all
	$(Q)BUILD=$(BUILD) /usr/bin/python3 -u tests/bench/goroutines.py
