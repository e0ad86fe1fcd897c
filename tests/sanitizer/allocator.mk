ifneq ($(findstring -fsanitize=address,$(CFLAGS)),)
$(BUILD)/wcprof: $(BUILD)/allocator.o
$(BUILD)/wcprof: LIBS += -Wl,--wrap=syscall

# Not instrumented, since it runs before ASan is set up.
$(BUILD)/allocator.o: tests/sanitizer/allocator.c
	$(Q)mkdir -p $(@D) && $(COMPILE) -fno-sanitize=all -fno-omit-frame-pointer -c -o $@ $<
endif
