.PHONY: bench-reports bench-page

bench-reports: $(BUILD)/wcprof
	$(Q)BUILD=$(BUILD) /usr/bin/python3 tests/bench/reports.py

bench-page: $(BUILD)/wcprof
	$(Q)BUILD=$(BUILD) /usr/bin/python3 tests/bench/flame_page.py
