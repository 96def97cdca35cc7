# The long form of tests/e2e/service/kills.sh.
test-kills: $(BUILD)/bfarm
	BUILD=$(BUILD) JOB_COUNT=100 LARGE=1 tests/e2e/service/kills.sh

.PHONY: test-kills
