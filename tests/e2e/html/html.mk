# make test-browsers [SCREENSHOTS=FOLDER]: every check of the report's page, in both browsers.
test-browsers: $(BUILD)/bfarm
	@tests/tools/packages install test browsers
	@tests/tools/conda
	BUILD=$(BUILD) tests/e2e/html/page.sh
	BUILD=$(BUILD) CHECKS=all tests/e2e/html/firefox.sh

.PHONY: test-browsers
