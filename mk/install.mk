# Installing, and the source and Debian packages. PREFIX is where the files will be used; DESTDIR
# goes before it while they are copied.

PREFIX ?= /usr/local
DESTDIR ?=
DIST ?= build/dist
PACKAGE := dfile-tools
RELEASE := $(PACKAGE)-$(VERSION)

# Each place is under PREFIX.
EXAMPLES_DIR := share/$(PACKAGE)/examples
DOC_DIR := share/doc/$(PACKAGE)
COMPLETION_DIR := share/bash-completion/completions

HEADERS := $(wildcard include/*.h)
PC_FILES := $(patsubst lib/%.in,%,$(wildcard lib/*.pc.in))
PAGES := $(notdir $(wildcard man/*.[1-9]))
EXAMPLES := $(patsubst cfg/%,%,$(shell find cfg -type f))
DOCS := README.md $(wildcard docs/*)

page_path = share/man/man$(subst .,,$(suffix $(1)))/$(1)
to = "$(DESTDIR)$(PREFIX)/$(1)"

# Each function has a page that leads to its library's, as FUNCTION:PAGE.
PAGE_LINKS = $(shell awk '/^\.Nm [a-z]/ { print $$2 ":" substr(FILENAME, 5) }' man/*.3)
link_path = $(call page_path,$(firstword $(subst :, ,$(1))).3)

INSTALLED = $(TOOLS:%=bin/%) $(LIBRARIES:$(OUT)%=%) $(HEADERS) $(PC_FILES:%=lib/pkgconfig/%) \
	$(foreach page,$(PAGES),$(call page_path,$(page))) \
	$(foreach link,$(PAGE_LINKS),$(call link_path,$(link))) \
	$(EXAMPLES:%=$(EXAMPLES_DIR)/%) $(DOCS:%=$(DOC_DIR)/%) \
	$(TOOLS:%=$(COMPLETION_DIR)/%) $(COMPLETION_DIR)/$(PACKAGE)

# Ends a command within a recipe.
define next


endef

.PHONY: install uninstall dist deb

install: all
	umask 022 && mkdir -p $(foreach place,$(sort $(dir $(INSTALLED))),$(call to,$(place)))
	install -m 755 $(PROGRAMS) $(call to,bin)
	install -m 644 $(LIBRARIES) $(call to,lib)
	install -m 644 $(HEADERS) $(call to,include)
	$(foreach pc,$(PC_FILES),$(call install_pc,$(pc))$(next))
	$(foreach page,$(PAGES),install -m 644 man/$(page) $(call to,$(call page_path,$(page)))$(next))
	$(foreach link,$(PAGE_LINKS),\
		ln -sf $(lastword $(subst :, ,$(link))) $(call to,$(call link_path,$(link)))$(next))
	$(foreach file,$(EXAMPLES),install -m $$(test -x cfg/$(file) && echo 755 || echo 644) \
		cfg/$(file) $(call to,$(EXAMPLES_DIR)/$(file))$(next))
	$(foreach doc,$(DOCS),install -m 644 $(doc) $(call to,$(DOC_DIR)/$(doc))$(next))
	install -m 644 completion/dfile.bash $(call to,$(COMPLETION_DIR)/$(PACKAGE))
	$(foreach tool,$(TOOLS),ln -sf $(PACKAGE) $(call to,$(COMPLETION_DIR)/$(tool))$(next))

install_pc = { printf 'prefix=%s\n' "$(PREFIX)" | sed 's/ /\\ /g'; \
	sed 's/@VERSION@/$(VERSION)/' lib/$(1).in; } | \
	install -m 644 /dev/stdin $(call to,lib/pkgconfig/$(1))

# Only the package's own directories go, and only if they are empty.
uninstall:
	rm -f $(foreach file,$(INSTALLED),$(call to,$(file)))
	for own in $(call to,share/$(PACKAGE)) $(call to,$(DOC_DIR)); do \
		test ! -d "$$own" || find "$$own" -depth -type d -empty -delete; \
	done

# The files that git tracks, as they stand in the working tree.
dist:
	mkdir -p "$(DIST)"
	git ls-files -z >"$(DIST)/files"
	tar -czf "$(DIST)/$(RELEASE).tar.gz" --owner=0 --group=0 --numeric-owner \
		--transform 's,^,$(RELEASE)/,S' --null -T "$(DIST)/files"
	rm "$(DIST)/files"

deb: all
	+scripts/make-deb $(PACKAGE) $(VERSION) "$(DIST)" $(MAKE)
