# The report's page is kept as ordinary files, and embedded in bfarm as bytes.
PAGE := coordinator/cli/html/page
# In the order in which they run.
PAGE_SCRIPTS := $(patsubst %,$(PAGE)/%.js,format place dom model briefing measurements totals \
  changes details filter table reasons main)
PAGE_BYTES := $(patsubst %,$(BUILD)/$(PAGE)/%.inc,markup style script)

$(BUILD)/$(PAGE)/markup.inc: $(PAGE)/page.html
$(BUILD)/$(PAGE)/style.inc: $(PAGE)/page.css
$(BUILD)/$(PAGE)/script.inc: $(PAGE_SCRIPTS)
$(PAGE_BYTES):
	@mkdir -p $(@D)
	@od -An -v -tu1 $^ | sed 's/[0-9][0-9]*/&,/g' >$@

$(BUILD)/coordinator/cli/html/page.o: $(PAGE_BYTES)

# A Node.js from elsewhere does not look where Debian keeps eslint's modules.
MORE_LINTS += lint-javascript
lint-javascript:
	@NODE_PATH=/usr/share/nodejs eslint --format unix --max-warnings 0 $(PAGE_SCRIPTS)

.PHONY: lint-javascript
