# One self-contained binary, for machines where nothing can be installed.

CJSON_SOURCE ?= $(BUILD)/cjson
HAS_STATIC_CJSON = $(filter /%,$(shell $(CC) $(LDFLAGS) -print-file-name=libcjson.a 2>/dev/null))
STATIC_CJSON = $(if $(HAS_STATIC_CJSON),,$(BUILD)/cJSON.o)
# Not from `pkg-config --static`, which also names what only unused parts of libarchive need.
STATIC_LIBRARIES = $(filter-out $(if $(STATIC_CJSON),-lcjson),$(LIBRARIES)) -llzma -lbz2

.PHONY: static

static: ## Install what is missing, and build build/hotpane-static
	@$(NEED_PACKAGES) --install build static
	@$(MAKE) --no-print-directory $(JOBS) $(BUILD)/hotpane-static

$(BUILD)/hotpane-static: $(OBJECTS) $(BUILD)/tui/static/no_dlopen.o $(STATIC_CJSON)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -s -Wl,--gc-sections,--wrap=dlopen -o $@ $^ \
	    -Wl,--start-group $(STATIC_LIBRARIES) -Wl,--end-group

# Debian ships no libcjson.a.
$(BUILD)/cjson/cJSON.c:
	scripts/fetch-source libcjson-dev $(@D)

$(BUILD)/cJSON.o: $(CJSON_SOURCE)/cJSON.c
	$(CC) $(CFLAGS) -c -o $@ $<
