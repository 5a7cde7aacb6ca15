# DFILE Tools. `make` builds bin/ and lib/; the README describes the other targets.
# CC, CFLAGS, CPPFLAGS, LDFLAGS and AR are yours to set. OUT=DIR/ builds a variant under DIR.

VERSION := 1.0.0

OUT ?=
OBJ := $(if $(OUT),$(OUT)obj,build/obj)

# A build notes the switches that it was given, so that installing takes what was built.
SWITCHES := CC AR CFLAGS CPPFLAGS LDFLAGS LDLIBS WERROR PKG_CONFIG ISAL PCRE2 XLSX SHARED
ifneq ($(filter install deb,$(MAKECMDGOALS)),)
-include $(OBJ)/switches
endif
GIVEN := $(foreach name,$(SWITCHES),$(if $(filter undefined default,$(origin $(name))),,$(name)))

CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

ALL_CPPFLAGS := -Iinclude -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DDFILE_VERSION='"$(VERSION)"' \
	$(CPPFLAGS)
ALL_CFLAGS := -std=c11 -pthread -fPIC -fno-semantic-interposition -Wall -Wextra -Wshadow \
	-Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR) $(CFLAGS)

# Faster engines for the utilities, used where they are installed. ISAL=no or PCRE2=no declines.
installed = $(shell $(PKG_CONFIG) --exists $(1) 2>/dev/null && echo yes)
ISAL ?= $(call installed,libisal)
PCRE2 ?= $(call installed,libpcre2-8)
ENGINES := $(if $(filter yes,$(ISAL)),libisal) $(if $(filter yes,$(PCRE2)),libpcre2-8)
ENGINE_FLAGS := $(if $(filter libisal,$(ENGINES)),-DHAVE_ISAL) \
	$(if $(filter libpcre2-8,$(ENGINES)),-DHAVE_PCRE2)
ifneq ($(strip $(ENGINES)),)
ENGINE_FLAGS += $(shell $(PKG_CONFIG) --cflags $(ENGINES))
ENGINE_LIBS := $(shell $(PKG_CONFIG) --libs $(ENGINES))
endif

# The libraries for workbooks are loaded only by a run that needs them. XLSX=no declines.
XLSX ?= $(call installed,xlsxwriter minizip expat)
ifeq ($(XLSX),yes)
ENGINE_FLAGS += -DHAVE_XLSX $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags xlsxwriter minizip expat))
ENGINE_LIBS += -ldl
endif
TOOL_CPPFLAGS := -Iutils/common $(ENGINE_FLAGS)

objects = $(patsubst %.c,$(OBJ)/%.o,$(wildcard $(1)/*.c $(1)/*/*.c))

HEADERS := $(wildcard include/*.h)
LIBRARIES := $(patsubst %,$(OUT)lib/lib%.a,flow where sexpr dfile tbox)
# What only the utilities link, and is not installed.
COMMON := $(OBJ)/utils/common.a $(OBJ)/libjoblog.a
TOOLS := $(filter-out common,$(notdir $(wildcard utils/*)))
PROGRAMS := $(TOOLS:%=$(OUT)bin/%)

.PHONY: all demo clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(PROGRAMS) $(LIBRARIES)

$(PROGRAMS): $(OUT)bin/%: $$(call objects,utils/%) $(COMMON) $(LIBRARIES)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ENGINE_LIBS) -lz $(LDLIBS)

$(LIBRARIES): $(OUT)lib/%.a: $$(call objects,%)
$(OBJ)/utils/common.a: $(call objects,utils/common)
$(OBJ)/libjoblog.a: $(call objects,libjoblog)
$(LIBRARIES) $(COMMON): $(OBJ)/sources
	@mkdir -p $(@D)
	@rm -f $@
	$(AR) rcs $@ $(filter %.o,$^)

$(OBJ)/%.o: %.c $(OBJ)/flags
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(if $(filter lib%,$<),,$(TOOL_CPPFLAGS)) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

hash := \#
define newline


endef

# $(call note,VARIABLE,FILE) writes an exported variable to the file, unless it is there already.
note = mkdir -p $(OBJ) && { printf '%s\n' "$$$(1)" | cmp -s - $(2) || printf '%s\n' "$$$(1)" >$(2); }

# A change of compiler or flags rebuilds everything.
$(OBJ)/flags: export BUILD_FLAGS := $(CC) $(ALL_CPPFLAGS) $(TOOL_CPPFLAGS) $(ALL_CFLAGS) $(LDFLAGS)
$(OBJ)/flags: export BUILD_SWITCHES := \
	$(foreach name,$(GIVEN),$(name) = $(subst $(hash),\$(hash),$(value $(name)))$(newline))
$(OBJ)/flags: FORCE
	@$(call note,BUILD_FLAGS,$@)
	@$(call note,BUILD_SWITCHES,$(OBJ)/switches)

# A source file that has gone must leave its library too.
$(OBJ)/sources: export SOURCES := $(sort $(wildcard lib*/*.c lib*/*/*.c utils/*/*.c))
$(OBJ)/sources: FORCE
	@$(call note,SOURCES,$@)

demo: all
	PATH="$(CURDIR)/$(OUT)bin:$$PATH" cfg/billing/run build/demo

clean:
	rm -rf bin build lib/*.a lib/shared

include $(wildcard mk/*.mk)
-include $(wildcard $(OBJ)/*/*.d $(OBJ)/*/*/*.d)
