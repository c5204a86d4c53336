# `make` builds build/hotpane and installs nothing. `make help` lists the rest.

VERSION := 0.2.1
BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= python3
CPPFLAGS ?=
LDFLAGS ?=
STRICT ?=
ONLY ?=

PACKAGES := ncursesw sqlite3 libdw libelf libcjson libarchive libzstd liblz4 expat capstone zlib
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
            -Wmissing-prototypes -Wformat=2 -Wcast-qual -Wwrite-strings -Wundef -Wvla \
            -Wno-missing-field-initializers -Wno-main $(if $(STRICT),-Werror)
LIBRARY_FLAGS := $(patsubst -I%,-isystem %,$(filter -I%,$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null)))
# Arm's compilers would otherwise make `char` unsigned, and round a product and a sum only once.
PROJECT_FLAGS := -std=c11 -fsigned-char -ffp-contract=off -D_GNU_SOURCE \
                 -DHOTPANE_VERSION='"$(VERSION)"' -I. $(LIBRARY_FLAGS)
# Old and new libiberty both have rust_demangle, which brings in what demangle.c refers to weakly.
# glibc's libresolv gives Base64. libdebuginfod is opened only on request.
LIBRARIES := $(shell pkg-config --libs $(PACKAGES) 2>/dev/null) -lcsv -Wl,-u,rust_demangle -liberty \
             -lm -lresolv -ldl -lrt -lutil -pthread
NEED_PACKAGES = CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' CFLAGS='$(CFLAGS)' LDFLAGS='$(LDFLAGS)' \
                scripts/need-packages
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell getconf _NPROCESSORS_ONLN))
SANITIZE := -O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
            -fno-omit-frame-pointer

# Sources that are not part of build/hotpane itself.
EXTRA_SOURCES := $(sort $(wildcard tui/manual/*.c tui/static/*.c))
SOURCES := $(filter-out $(EXTRA_SOURCES), \
                        $(sort $(shell find model data render tui -name '*.c' -not -path 'data/demo/*/*')))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/terminfo_entries.o
LIBRARY_OBJECTS := $(filter-out $(BUILD)/tui/main.o,$(OBJECTS))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
MANUAL := $(addprefix $(BUILD)/manual/,hotpane.1 hotpane.bash hotpane.zsh hotpane.fish)

.PHONY: all clean help
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/hotpane ## Build build/hotpane

$(BUILD)/hotpane: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

# One clear message for all that is missing, instead of a compiler error for the first.
$(BUILD)/packages-found: scripts/packages.txt
	@$(NEED_PACKAGES) build
	@mkdir -p $(@D) && touch $@

$(OBJECTS): | $(BUILD)/packages-found

$(BUILD)/terminfo_entries.o: scripts/embed-terminfo tui/terminal/terminfo.h
	scripts/embed-terminfo >$(@:.o=.c)
	$(CC) -I. $(CFLAGS) -c -o $@ $(@:.o=.c)

# The compiler's dependency list does not name what the assembler includes.
$(BUILD)/data/demo/demo.o: data/demo/matrix-full.ncu-rep.xz
$(BUILD)/data/demo/sources.o: data/demo/cpu/matrix.c $(wildcard data/demo/matrix/*.cu*)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(if $(filter tests/%,$<),-Wall,$(WARNINGS)) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) -lcmocka

clean: ## Remove all that was built
	rm -rf $(BUILD)

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | sort | expand -t 17

# A variable that two of these use is set above, so that their order does not matter.
include $(sort $(wildcard mk/*.mk))
-include $(OBJECTS:.o=.d) $(EXTRA_SOURCES:%.c=$(BUILD)/%.d) $(UNIT_TESTS:=.d)
