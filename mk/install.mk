PREFIX ?= /usr/local
.PHONY: install

install: $(BUILD)/fnstat
	install -D -m 755 $(BUILD)/fnstat '$(DESTDIR)$(PREFIX)/bin/fnstat'
	install -D -m 644 man/fnstat.1 '$(DESTDIR)$(PREFIX)/share/man/man1/fnstat.1'
