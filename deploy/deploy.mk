# `make install` copies files, and neither enables nor starts anything.
PREFIX ?= /usr/local
UNITS := bfarm.service bfarm-nightly.service bfarm-nightly.timer
INSTALLED = $(DESTDIR)$(PREFIX)

install: $(BUILD)/bfarm
	install -D -t '$(INSTALLED)/bin' $(BUILD)/bfarm deploy/bfarm-slurm
	install -D -m 644 -t '$(INSTALLED)/share/doc/bfarm' docs/*.md deploy/nightly.json
	install -D -m 644 deploy/bfarm.sysusers '$(INSTALLED)/lib/sysusers.d/bfarm.conf'
	install -D -m 644 -t '$(INSTALLED)/lib/systemd/system' $(UNITS:%=deploy/%)
	cd '$(INSTALLED)/lib/systemd/system' && sed -i 's|/usr/local|$(PREFIX)|' $(UNITS)

.PHONY: install
