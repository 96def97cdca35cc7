# A target that installs packages does its work in a second make, which asks pkg-config afresh.
INSTALL_PACKAGES := tests/tools/packages install
JOBS ?= $(shell nproc)
AGAIN = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

# Plain `make` installs nothing, but names what it lacks before the compiler stumbles over it.
$(OBJECTS): | libraries
libraries:
	@missing=$$(for name in $(PACKAGES); do pkg-config $$name 2>/dev/null || printf ' %s' $$name; done); \
	if [ -n "$$missing" ]; then \
	  echo "pkg-config is missing, or does not find these libraries:$$missing" >&2; \
	  echo "On Debian, \`make packages\` installs them." >&2; \
	  exit 1; \
	fi
	@for least in $(LEAST_VERSIONS); do \
	  name=$${least%=*} version=$${least#*=}; \
	  pkg-config --atleast-version=$$version $$name && continue; \
	  echo "bfarm needs $$name $$version or later, and this is $$(pkg-config --modversion $$name)." >&2; \
	  echo "Name a newer one in PKG_CONFIG_PATH, or use the portable folder (docs/install.md)." >&2; \
	  exit 1; \
	done

packages:
	@$(INSTALL_PACKAGES) build

# `make test ONLY='pool wire'` runs the tests whose names contain one of those words, and
# EXCEPT leaves such tests out.
# With STRICT=1, a skip that tests/expected-skips does not list is a failure.
test:
	@$(INSTALL_PACKAGES) build test
	@+$(AGAIN) test-programs
	@BUILD=$(BUILD) tests/run --jobs $(JOBS) $(if $(STRICT),--strict) $(EXCEPT:%=-x %) $(ONLY)

# Other files add to TEST_PROGRAMS, perhaps after this one is read.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
.SECONDEXPANSION:
test-programs: $(BUILD)/bfarm $(UNIT_TESTS) $$(TEST_PROGRAMS)

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# A finding's exit status must not pass for the 1 that tests of bad input expect.
test-sanitized:
	@ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 \
	  $(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g1 $(SANITIZERS)'

.PHONY: libraries packages test test-programs test-sanitized
