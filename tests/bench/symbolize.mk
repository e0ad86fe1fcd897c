# The symboliser by itself, for the benchmark and for tests that compare it with its peers.
unit-tests: $(BUILD)/symbolize

$(BUILD)/symbolize: $(BUILD)/tests/bench/symbolize.o $(BUILD)/libwcprof.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(BUILD)/tests/bench/symbolize.d

.PHONY: bench-symbolize
bench-symbolize: $(BUILD)/symbolize
	$(Q)BUILD=$(BUILD) /usr/bin/python3 -u tests/bench/symbolize.py $(FILES)
