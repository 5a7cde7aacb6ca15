# Installing, and the source and Debian packages. PREFIX is where the files will be used; DESTDIR
# goes before it while they are copied. A directory that is not absolute is under PREFIX.

PREFIX ?= /usr/local
BINDIR ?= bin
LIBDIR ?= lib
INCLUDEDIR ?= include
MANDIR ?= share/man
DESTDIR ?=
DIST ?= build/dist
PACKAGE := dfile-tools
RELEASE := $(PACKAGE)-$(VERSION)

# Below, a file's place starts with bin, lib, include, man or share. These say where that is.
absolute = $(if $(filter /%,$(firstword $(1))),,$(PREFIX)/)$(1)
ROOT_bin = $(call absolute,$(BINDIR))
ROOT_lib = $(call absolute,$(LIBDIR))
ROOT_include = $(call absolute,$(INCLUDEDIR))
ROOT_man = $(call absolute,$(MANDIR))
ROOT_share = $(PREFIX)/share
top = $(firstword $(subst /, ,$(1)))
to = "$(DESTDIR)$(ROOT_$(call top,$(1)))$(patsubst $(call top,$(1))%,%,$(1))"

EXAMPLES_DIR := share/$(PACKAGE)/examples
DOC_DIR := share/doc/$(PACKAGE)
COMPLETION_DIR := share/bash-completion/completions

# A linker prefers the shared library, but a program that is linked to it starts only if the loader
# finds it too. So outside the loader's own directories, the link names lie in a directory that only
# pkg-config's flags name, along with a run path; and a plain -L finds the static libraries.
LOADER_DIRS := $(foreach dir,lib lib64 lib/%-linux-gnu,/$(dir) /usr/$(dir))
LINK_SUBDIR = $(if $(filter $(LOADER_DIRS),$(abspath $(firstword $(ROOT_lib)))),,/$(PACKAGE))

PC_FILES := $(patsubst lib/%.in,%,$(wildcard lib/*.pc.in))
PAGES := $(notdir $(wildcard man/*.[1-9]))
EXAMPLES := $(patsubst cfg/%,%,$(shell find cfg -type f))
DOCS := README.md $(wildcard docs/*)

page_path = man/man$(subst .,,$(suffix $(1)))/$(1)

# Each function has a page that leads to its library's, as FUNCTION:PAGE.
PAGE_LINKS = $(shell awk '/^\.Nm [a-z]/ { print $$2 ":" substr(FILENAME, 5) }' man/*.3)
link_path = $(call page_path,$(firstword $(subst :, ,$(1))).3)

INSTALLED = $(TOOLS:%=bin/%) $(LIBRARIES:$(OUT)%=%) $(HEADERS) $(PC_FILES:%=lib/pkgconfig/%) \
	$(addprefix lib/,$(SHARED_OBJECT) $(SONAME)) \
	$(foreach page,$(PAGES),$(call page_path,$(page))) \
	$(foreach link,$(PAGE_LINKS),$(call link_path,$(link))) \
	$(EXAMPLES:%=$(EXAMPLES_DIR)/%) $(DOCS:%=$(DOC_DIR)/%) \
	$(TOOLS:%=$(COMPLETION_DIR)/%) $(COMPLETION_DIR)/$(PACKAGE)

# The loader finds a library in /usr/local only once its cache has been refreshed.
refresh_loader = $(if $(DESTDIR),,$(if $(filter /usr/% /lib%,$(firstword $(ROOT_lib))),\
	test "$$(id -u)" != 0 || PATH="$$PATH:/sbin" ldconfig || true))

.PHONY: install uninstall dist deb

install: all
	umask 022 && mkdir -p $(foreach place,$(sort $(dir $(INSTALLED))),$(call to,$(place)))
	install -m 755 $(PROGRAMS) $(call to,bin)
	install -m 644 $(LIBRARIES) $(call to,lib)
	$(remove_link_names)
	$(if $(filter yes,$(SHARED)),$(install_shared))
	install -m 644 $(HEADERS) $(call to,include)
	$(foreach pc,$(PC_FILES),$(call install_pc,$(pc))$(newline))
	$(foreach page,$(PAGES),\
		install -m 644 man/$(page) $(call to,$(call page_path,$(page)))$(newline))
	$(foreach link,$(PAGE_LINKS),\
		ln -sf $(lastword $(subst :, ,$(link))) $(call to,$(call link_path,$(link)))$(newline))
	$(foreach file,$(EXAMPLES),install -m $$(test -x cfg/$(file) && echo 755 || echo 644) \
		cfg/$(file) $(call to,$(EXAMPLES_DIR)/$(file))$(newline))
	$(foreach doc,$(DOCS),install -m 644 $(doc) $(call to,$(DOC_DIR)/$(doc))$(newline))
	install -m 644 completion/dfile.bash $(call to,$(COMPLETION_DIR)/$(PACKAGE))
	$(foreach tool,$(TOOLS),ln -sf $(PACKAGE) $(call to,$(COMPLETION_DIR)/$(tool))$(newline))

define install_shared
install -m 755 $(SHARED_DIR)/$(SHARED_OBJECT) $(call to,lib)
ln -sf $(SHARED_OBJECT) $(call to,lib/$(SONAME))
umask 022 && mkdir -p $(call to,lib$(LINK_SUBDIR))
for name in $(LINK_NAMES); do \
	ln -s $(if $(LINK_SUBDIR),../)$(SONAME) $(call to,lib$(LINK_SUBDIR))/$$name || exit; \
done
$(refresh_loader)
endef

# Those of an earlier installation would win over the new static libraries.
remove_link_names = rm -f $(foreach name,$(LINK_NAMES),\
	$(call to,lib/$(name)) $(call to,lib/$(PACKAGE)/$(name)))

define install_pc
scripts/make-pc lib/$(1).in $(VERSION) "$(PREFIX)" "$(ROOT_include)" "$(ROOT_lib)" \
	"$(if $(filter yes,$(SHARED)),$(LINK_SUBDIR))" >$(call to,lib/pkgconfig/$(1))
chmod 644 $(call to,lib/pkgconfig/$(1))
endef

# Only the package's own directories go, and only if they are empty.
uninstall:
	rm -f $(foreach file,$(INSTALLED),$(call to,$(file)))
	$(remove_link_names)
	for own in $(call to,lib/$(PACKAGE)) $(call to,share/$(PACKAGE)) $(call to,$(DOC_DIR)); do \
		test ! -d "$$own" || find "$$own" -depth -type d -empty -delete; \
	done
	$(refresh_loader)

# The commit that is checked out. Its time, and nothing of this user or machine, is in the archive.
dist:
	@git diff --quiet HEAD || echo "The archive leaves out changes that are not committed." >&2
	mkdir -p "$(DIST)"
	git -c tar.umask=022 -c core.autocrlf=false archive --prefix=$(RELEASE)/ \
		-o "$(DIST)/$(RELEASE).tar" HEAD
	gzip -9nf "$(DIST)/$(RELEASE).tar"

deb: all
	+scripts/make-deb $(PACKAGE) $(VERSION) "$(DIST)" $(MAKE)
