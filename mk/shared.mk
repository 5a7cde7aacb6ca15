# The shared library. The five libraries call one another's internal functions and share state,
# such as the last error, so they make one object, and each library's link name leads to it.
# It has a directory of its own, so that -Llib finds only the static libraries.

SHARED ?= $(if $(OUT)$(filter -static%,$(LDFLAGS)),no,yes)

SHARED_DIR := $(OUT)lib/shared
SONAME := libdfile.so.1
SHARED_OBJECT := libdfile.so.$(VERSION)
LINK_NAMES := $(notdir $(LIBRARIES:.a=.so))

ifeq ($(SHARED),yes)
all: $(SHARED_DIR)/$(SHARED_OBJECT)
endif

$(SHARED_DIR)/$(SHARED_OBJECT): $(LIBRARIES) $(OBJ)/exports
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -o $@ -Wl,-soname,$(SONAME) \
		-Wl,--version-script,$(OBJ)/exports \
		-Wl,--whole-archive $(LIBRARIES) -Wl,--no-whole-archive -lz $(LDLIBS)
	ln -sf $(SHARED_OBJECT) $(@D)/$(SONAME)
	for name in $(LINK_NAMES); do ln -sf $(SONAME) $(@D)/$$name || exit; done

# It exports the functions that the installed headers declare, and nothing else.
$(OBJ)/exports: $(HEADERS)
	@mkdir -p $(@D)
	{ echo '{ global:'; \
		sed -n '/^typedef/d; s/^[a-z][^(]*[ *]\([a-z0-9_]*\)(.*/    \1;/p' $^; \
		echo 'local: *; };'; } >$@
