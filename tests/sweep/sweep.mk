# `make sweep` rewrites whole Debian roots and works inside them; see docs/sweep.md.
# For a part of it: make sweep SWEEP='--arch amd64 --variants shuffle --parts rewrite python'
SWEEP_FOLDER ?= $(BUILD)/sweep

sweep: $(BUILD)/bfarm
	@$(INSTALL_PACKAGES) sweep
	tests/sweep/sweep $(abspath $<) $(SWEEP_FOLDER) $(SWEEP)

.PHONY: sweep
