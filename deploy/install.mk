# `make install` copies files, and neither enables nor starts anything.
PREFIX ?= /usr/local
UNIT_FOLDER ?= $(PREFIX)/lib/systemd/system
INSTALLED = $(DESTDIR)$(PREFIX)
DOCUMENTS = $(INSTALLED)/share/doc/bfarm
UNITS := bfarm.service bfarm-nightly.service bfarm-nightly.timer bfarm-record.service bfarm-record.timer

# The manual page takes its commands and options from the program's own help.
WRITE_MANUAL = deploy/manual/write $(BUILD)/bfarm

install: $(BUILD)/bfarm
	install -D -t '$(INSTALLED)/bin' $(BUILD)/bfarm deploy/bfarm-slurm
	install -D -m 644 -t '$(INSTALLED)/share/man/man1' deploy/manual/*.1
	$(WRITE_MANUAL) >'$(INSTALLED)/share/man/man1/bfarm.1'
	install -D -m 644 deploy/completion.bash '$(INSTALLED)/share/bash-completion/completions/bfarm'
	@install -D -m 644 -t '$(DOCUMENTS)' $(wildcard *.md docs/*.md) deploy/nightly.json
	@install -D -m 644 -t '$(DOCUMENTS)/schemas' $(wildcard schemas/*.md schemas/*.json)
	cd '$(DOCUMENTS)' && sed -i -e 's|](docs/|](|g' -e 's|](\.\./|](|g' *.md
	cd '$(DOCUMENTS)/schemas' && sed -i 's|](\.\./docs/|](../|g' *.md
	install -m 644 -t '$(DOCUMENTS)' deploy/bfarm.apparmor
	install -D -m 644 deploy/bfarm.sysusers '$(INSTALLED)/lib/sysusers.d/bfarm.conf'
	install -D -m 644 -t '$(DESTDIR)$(UNIT_FOLDER)' $(UNITS:%=deploy/%)
	cd '$(DESTDIR)$(UNIT_FOLDER)' && sed -i 's|/usr/local|$(PREFIX)|' $(UNITS)

uninstall:
	rm -f $(patsubst %,'$(INSTALLED)/%',bin/bfarm bin/bfarm-slurm share/man/man1/bfarm.1 \
	  share/man/man1/bfarm-slurm.1 share/bash-completion/completions/bfarm lib/sysusers.d/bfarm.conf)
	rm -f $(UNITS:%='$(DESTDIR)$(UNIT_FOLDER)/%')
	rm -rf '$(DOCUMENTS)'

deb:
	@$(INSTALL_PACKAGES) build deb
	deploy/debian/build $(BUILD)

rpm:
	@$(INSTALL_PACKAGES) build rpm-package
	deploy/rpm/build $(BUILD)

MORE_LINTS += lint-manual
lint-manual: $(BUILD)/bfarm
	@$(WRITE_MANUAL) | mandoc -T lint -W warning
	@mandoc -T lint -W warning deploy/manual/bfarm-slurm.1

.PHONY: install uninstall deb rpm lint-manual
