.PHONY: bench-reports bench-page

bench-reports: $(BUILD)/wcprof
	$(Q)BUILD=$(BUILD) /usr/bin/python3 tests/bench/reports.py

bench-page: $(BUILD)/wcprof $(BUILD)/bench/hour_page
	$(Q)BUILD=$(BUILD) /usr/bin/python3 tests/bench/flame_page.py

$(BUILD)/bench/hour_page: $(BUILD)/tests/bench/hour_page.o $(BUILD)/libwcprof.a
	$(call say,LINK,$@)
	$(Q)mkdir -p $(@D) && $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(BUILD)/tests/bench/hour_page.d
