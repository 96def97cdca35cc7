# After a change to SWITCHES in common/model/switches.h.
describe-options:
	tests/tools/describe-options

.PHONY: describe-options
