# The single-stepper that tests/unwind/test_every_instruction.py drives.
unit-tests: $(BUILD)/tests/unwind/stepper

$(BUILD)/tests/unwind/stepper: tests/unwind/stepper.c $(BUILD)/libwcprof.a
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D) && $(COMPILE) $(LDFLAGS) -o $@ $< $(BUILD)/libwcprof.a $(LIBS)
