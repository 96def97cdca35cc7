# `make lint` checks all C, shell and Python, and the manual's links.
# `make tidy/FILE.c` runs clang-tidy on one file.
LINTED := $(sort $(shell find $(wildcard common coordinator worker tests deploy .ci) -type f \
  -not -name '*.pyc'))
# Programs that exist to be rewritten or measured are odd on purpose.
SPECIMENS := tests/cases/% tests/bench/inputs/%
C_FILES := $(filter-out $(SPECIMENS),$(filter %.c %.h,$(LINTED)))
TIDIED := $(filter-out tests/e2e/%,$(filter %.c,$(C_FILES))) \
  $(wildcard tests/e2e/pool/*.c tests/e2e/wire/*.c)
scripts_for = $(shell awk 'FNR == 1 && /^.!.*$(1)/ { print FILENAME } { nextfile }' $(LINTED))
SHELL_FILES = $(sort $(filter %.sh %.bash,$(LINTED)) $(call scripts_for,sh$$))
PYTHON_FILES = $(filter-out $(SPECIMENS),$(sort $(filter %.py,$(LINTED)) $(call scripts_for,python)))

lint:
	@$(INSTALL_PACKAGES) build test lint
	@+$(AGAIN) --keep-going --output-sync lint-format lint-shell lint-python lint-floors lint-links \
	  lint-tidy $(MORE_LINTS)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	@shellcheck $(SHELL_FILES)

lint-python:
	@flake8 $(PYTHON_FILES)

lint-floors:
	@tests/tools/floors

lint-links:
	@tests/tools/links README.md docs/*.md schemas/*.md

lint-tidy: $(TIDIED:%=tidy/%)

# The library is built first for the sake of its generated headers.
tidy/%: $(BUILD)/libbfarm.a
	@findings=$$(clang-tidy --quiet $* -- $(ALL_CPPFLAGS) -std=gnu11 $(WARNINGS) $(TIDY_FLAGS) 2>&1) || \
	  { printf '%s\n' "$$findings" | grep -v ' generated\.$$'; exit 1; }

.PHONY: lint lint-format lint-shell lint-python lint-floors lint-links lint-tidy
