#   make install             fnstat with its manual, docs and completions; honours PREFIX and DESTDIR
#   make install-perforator  that, and a link named perforator
#   make uninstall           removes what those two installed
#   make dist                build/fnstat-VERSION.tar.gz
#   make deb                 build/fnstat_VERSION_amd64.deb
.PHONY: install install-perforator uninstall dist deb

PREFIX ?= /usr/local
# Where each shell looks. Debian's zsh and fish have other folders for packages' files.
BASH_COMPLETIONS ?= share/bash-completion/completions
ZSH_COMPLETIONS  ?= share/zsh/site-functions
FISH_COMPLETIONS ?= share/fish/vendor_completions.d

# ---- Installing ----

all install: $(addprefix $(BUILD)/completions/fnstat.,bash zsh fish)

$(BUILD)/completions/%: completions/% completions/generate.awk $(BUILD)/fnstat
	@mkdir -p $(@D)
	FNSTAT=$(BUILD)/fnstat awk -f completions/generate.awk $< >$@

# They keep their places, so that the links between them work.
DOCUMENTS := README.md CHANGELOG.md LICENSE \
	$(wildcard docs/*.* docs/*/*.md $(addprefix examples/,*.md *.[ch] *.sql sweep ci/*))

# Each is SOURCE:DESTINATION, the latter under the prefix.
INSTALLED := $(BUILD)/fnstat:bin/fnstat man/fnstat.1:share/man/man1/fnstat.1 \
	$(BUILD)/completions/fnstat.bash:$(BASH_COMPLETIONS)/fnstat \
	$(BUILD)/completions/fnstat.zsh:$(ZSH_COMPLETIONS)/_fnstat \
	$(BUILD)/completions/fnstat.fish:$(FISH_COMPLETIONS)/fnstat.fish \
	$(foreach file,$(DOCUMENTS),$(file):share/doc/fnstat/$(file))
OWN_FOLDERS := $(addprefix share/doc/fnstat/,examples/ci examples docs/guide docs/reference \
	docs/internals docs) share/doc/fnstat

# A shell leaves the ~ in PREFIX=~/.local to the program, unless it is bash.
ROOT        = $(call quote,$(DESTDIR)$(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(HOME)$(PREFIX:~%=%),$(PREFIX)))
PERFORATOR  = $(ROOT)/bin/perforator
IS_OUR_LINK = [ "$$(readlink $(PERFORATOR))" = fnstat ]

install: $(BUILD)/fnstat
	@for pair in $(INSTALLED); do \
		if [ -x "$${pair%:*}" ]; then mode=755; else mode=644; fi; \
		install -D -T -m $$mode "$${pair%:*}" $(ROOT)/"$${pair##*:}" || exit; \
	done
	@echo Installed $(ROOT)/bin/fnstat.

install-perforator: install
	@$(IS_OUR_LINK) || ln -s -T fnstat $(PERFORATOR) || \
		{ echo 'If another perforator is there, move it away or use fnstat --perforator.' >&2; exit 1; }

uninstall:
	@if $(IS_OUR_LINK); then rm $(PERFORATOR); fi
	@for pair in $(INSTALLED); do rm -f $(ROOT)/"$${pair##*:}" || exit; done
	@for folder in $(OWN_FOLDERS); do \
		[ ! -d $(ROOT)/$$folder ] || rmdir --ignore-fail-on-non-empty $(ROOT)/$$folder || exit; \
	done

# ---- Packages ----

TARBALL := $(BUILD)/fnstat-$(VERSION).tar.gz

dist:
	@mkdir -p $(BUILD)
	packaging/make-tarball $(TARBALL) $(BUILD) $(EXAMPLES)

deb: dist
	packaging/make-deb $(TARBALL) $(VERSION)
