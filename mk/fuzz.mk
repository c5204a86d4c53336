# Coverage-guided fuzzing with clang's libFuzzer; tests/fuzz/targets.py lists the targets.

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600

.PHONY: fuzz fuzzer

fuzz: fuzzer ## Fuzz each parser for FUZZ_SECONDS of CPU time; ONLY=NAME picks some
	$(PYTHON) tests/fuzz/run.py $(BUILD)/fuzz --seconds $(FUZZ_SECONDS) $(ONLY)

fuzzer:
	$(MAKE) BUILD=$(BUILD)/fuzz CC='$(FUZZ_CC)' CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' \
	    $(BUILD)/fuzz/harness

# Tracing comparisons helps to find a format's magic values, and only slows the code after the readers.
ifneq ($(findstring fuzzer-no-link,$(CFLAGS)),)
$(BUILD)/model/%.o $(BUILD)/render/%.o: override CFLAGS += -fno-sanitize-coverage=trace-cmp
endif

HARNESS_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/*.c))

$(BUILD)/harness: $(HARNESS_OBJECTS) $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES) \
	    -Wl,--wrap=mmap,--wrap=munmap,--wrap=process_find,--wrap=process_capture

-include $(HARNESS_OBJECTS:.o=.d)
