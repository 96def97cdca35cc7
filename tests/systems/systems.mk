# Builds with the oldest and the newest compiler, headers and libraries that the lists here name.
SYSTEMS := oldest newest
ON_SYSTEM = tests/systems/make $* $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
# gcc 7 warns of much that is right, so there only the signs of a missing declaration count.
SYSTEM_FLAGS_oldest := WARNINGS='-Werror=implicit -Werror=int-conversion -Werror=incompatible-pointer-types'

lint-systems: $(SYSTEMS:%=lint-system-%)
lint-system-%: conda
	@+if [ -d build/conda/$* ]; then \
	  $(ON_SYSTEM) --keep-going $(SYSTEM_FLAGS_$*) BUILD=build/systems/$*/syntax \
	    CFLAGS='-fsyntax-only -Werror' objects >/dev/null; \
	else echo "skipped: the $* system is absent, as it needs micromamba and a way to conda-forge"; fi

# Builds an executable on each system, and runs the tests that lean most on the C library, the
# kernel and the other libraries. ONLY='WORD...' picks others.
SYSTEM_TESTS := one-step/train service/jobs packages/formats packages/rpm-install containers/layers \
  debug/dwarf-kinds batch/manifest-errors
test-systems: $(SYSTEMS:%=test-system-%)
test-system-%: conda
	@$(INSTALL_PACKAGES) build test
	@+$(AGAIN) test-programs
	@+$(ON_SYSTEM) $(SYSTEM_FLAGS_$*) all
	BUILD=$(BUILD) BFARM=$(CURDIR)/build/systems/$*/bfarm tests/run --jobs $(JOBS) $(or $(ONLY),$(SYSTEM_TESTS))

conda:
	@tests/tools/conda

.PHONY: lint-systems test-systems conda
