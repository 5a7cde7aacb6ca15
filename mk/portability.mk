# Other compilers, C libraries and processors. These are too slow for CI; run them before a release.

.PHONY: check-clang check-musl musl check-aarch64

check-clang:
	scripts/need clang libcmocka-dev
	$(MAKE) OUT=build/clang/ CC=clang WERROR=-Werror test-programs

# Debian's static zlib suits musl as it is, but cmocka must be built from Debian's source. The
# tests find this `cc` first, so the programs that they compile use musl too.
MUSL := build/musl
MUSL_ROOT := $(CURDIR)/$(MUSL)/sysroot
MUSL_TESTS ?= $(SLOW_TESTS) $(QUICK_TESTS)
CMOCKA_HAS := CLOCK_REALTIME GCC_THREAD_LOCAL_STORAGE INTTYPES_H MALLOC_H SIGLONGJMP SIGNAL_H \
	SNPRINTF STRINGS_H STRSIGNAL STRUCT_TIMESPEC VSNPRINTF

$(MUSL)/compiler/cc:
	scripts/unpack-debian source "$(MUSL_ROOT)" cmocka
	mkdir -p $(@D) "$(MUSL_ROOT)/include" "$(MUSL_ROOT)/lib"
	cd "$(MUSL_ROOT)" && cp /usr/include/zlib.h /usr/include/zconf.h cmocka/include/cmocka.h include && \
		cp "$$(gcc -print-file-name=libz.a)" lib && \
		musl-gcc -O2 -w $(CMOCKA_HAS:%=-DHAVE_%) -Icmocka/include -c cmocka/src/cmocka.c && \
		$(AR) rcs lib/libcmocka.a cmocka.o
	printf '#!/bin/sh\nexec musl-gcc -isystem "%s/include" -L"%s/lib" "$$@"\n' \
		"$(MUSL_ROOT)" "$(MUSL_ROOT)" >$@
	chmod +x $@

musl:
	scripts/need musl-tools zlib1g-dev dpkg-dev
	$(MAKE) $(MUSL)/compiler/cc
	$(MAKE) OUT=$(MUSL)/ CC=$(MUSL)/compiler/cc ISAL=no PCRE2=no XLSX=no WERROR=-Werror test-programs

# It needs what scripts/check installs.
check-musl: musl
	@PATH="$(CURDIR)/$(MUSL)/compiler:$$PATH" DFILE_MUSL=1 tests/run $(MUSL_TESTS:%=musl:%)

# The programs are built under CROSS. Scripts that run them through qemu stand where tests/run
# looks, so the kernel needs no binfmt_misc entry.
EMULATED := build/aarch64
CROSS := $(EMULATED)/cross
SYSROOT := $(EMULATED)/sysroot
CROSS_LIBS := $(SYSROOT)/usr/lib/aarch64-linux-gnu
LAUNCHERS = $(TOOLS:%=$(EMULATED)/bin/%) $(UNIT_SOURCES:%.c=$(EMULATED)/obj/%)
AARCH64_TESTS ?= $(SELF_CONTAINED_TESTS)

# The cross compiler's own C library has no iconv modules.
$(SYSROOT)/unpacked:
	scripts/unpack-debian arm64 $(@D) libc6 zlib1g-dev libcmocka0 libcmocka-dev
	rm $(CROSS_LIBS)/libz.so # an absolute link; libz.a serves
	touch $@

$(LAUNCHERS): $(EMULATED)/%:
	@mkdir -p $(@D)
	@printf '#!/bin/sh\nexec %s -L "%s" "%s" "$$@"\n' \
		"$$(command -v qemu-aarch64)" '$(CURDIR)/$(SYSROOT)' '$(CURDIR)/$(CROSS)/$*' >$@
	@chmod +x $@

# Like a sanitizer, qemu reserves much address space, so the tests that limit it are skipped.
check-aarch64:
	scripts/need gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user \
		bats sqlite3 python3 bc procps time unicode-data ieee-data bzip2 ncompress xz-utils zstd
	$(MAKE) $(SYSROOT)/unpacked $(LAUNCHERS)
	$(MAKE) OUT=$(CROSS)/ CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar ISAL=no PCRE2=no XLSX=no \
		WERROR=-Werror CPPFLAGS='-isystem $(SYSROOT)/usr/include' \
		LDFLAGS=-L$(CROSS_LIBS) test-programs
	@DFILE_SANITIZED=1 DFILE_EMULATED=1 tests/run $(AARCH64_TESTS:%=aarch64:%)
