# After a change to SWITCHES in common/model/options.h.
describe-options:
	tests/tools/describe-options

.PHONY: describe-options
