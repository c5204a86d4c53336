# The benchmark; docs/performance.md has its method.

.PHONY: bench

bench: $(BUILD)/hotpane $(BUILD)/bench/cjson_parse ## Measure against the peers; ONLY=NAME picks rows
	$(PYTHON) tests/bench/run.py --build $(BUILD) $(BENCH_FLAGS) $(ONLY)

$(BUILD)/bench/cjson_parse: $(BUILD)/tests/bench/cjson_parse.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell pkg-config --libs libcjson)
