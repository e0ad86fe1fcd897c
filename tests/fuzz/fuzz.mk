# make fuzz    builds each tests/fuzz/NAME.c with libFuzzer, as build/fuzz/NAME.
# Run one with a directory of sample inputs: build/fuzz/NAME -max_total_time=60 DIRECTORY

FUZZERS := $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/*.c))
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all

.PHONY: fuzz

fuzz:
	$(Q)$(MAKE) --no-print-directory CC=clang CFLAGS='$(FUZZ_CFLAGS)' BUILD=build/fuzz \
	    $(FUZZERS:%=build/fuzz/%)

$(FUZZERS:%=build/fuzz/%): build/fuzz/%: $(BUILD)/tests/fuzz/%.o $(BUILD)/libwcprof.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(FUZZERS:%=$(BUILD)/tests/fuzz/%.d)
