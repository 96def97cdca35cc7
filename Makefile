# `make` builds build/bfarm and installs nothing. Other targets come from the included files.
BUILD ?= build
CFLAGS ?= -O2 -g
# msgpack-c changed its name in version 6.
MSGPACK := $(shell pkg-config msgpack-c 2>/dev/null && echo msgpack-c || echo msgpack)
PACKAGES := libelf libdw capstone libuv $(MSGPACK) liblz4 libzstd libxxhash jansson sqlite3 libarchive libmd \
  liblzma rpm
# Older ones lack something that bfarm needs, and not all of them would fail to compile.
LEAST_VERSIONS := libdw=0.171 capstone=4 libuv=1.34 libzstd=1.4 jansson=2.11 libarchive=3.3.3 rpm=4.12
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
  -Wformat=2 -Wundef -Wvla -Wwrite-strings

# Without contraction, floating-point scores are the same on every host.
ALL_CFLAGS = -std=gnu11 -ffp-contract=off -pthread $(WARNINGS) $(CFLAGS)
ALL_CPPFLAGS := -I. -I$(BUILD) -D_GNU_SOURCE $(CPPFLAGS) \
  $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null))
LIBRARIES := -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES) 2>/dev/null) -lm \
  -l:libstdc++.so.6

SOURCES := $(sort $(shell find common coordinator worker -name '*.c' -not -path 'worker/runtime/*'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/coordinator/main.o
RUNTIME_ARCHITECTURES := $(basename $(notdir $(wildcard worker/runtime/*.S)))

all: $(BUILD)/bfarm

-include $(sort $(shell find common coordinator worker tests deploy -name '*.mk'))

$(BUILD)/bfarm: $(MAIN) $(BUILD)/libbfarm.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

objects: $(OBJECTS)

$(BUILD)/libbfarm.a: $(filter-out $(MAIN),$(OBJECTS))
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tests/unit/%: tests/unit/%.c $(BUILD)/libbfarm.a
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(LDFLAGS) -MMD -MP -o $@ $< $(BUILD)/libbfarm.a \
	  $(LIBRARIES) -lcmocka -lZydis

clean:
	rm -rf $(BUILD)

.PHONY: all objects clean
-include $(OBJECTS:.o=.d) $(wildcard $(BUILD)/tests/unit/*.d)
