# The symboliser by itself, for the benchmark and for tests that compare it with its peers.
unit-tests: $(BUILD)/symbolize

$(BUILD)/symbolize: $(BUILD)/tests/bench/symbolize.o $(BUILD)/libwcprof.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(BUILD)/tests/bench/symbolize.d
