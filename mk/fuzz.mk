# libFuzzer targets, under AddressSanitizer and UBSan. They need Clang.
# `make fuzz` runs each of FUZZ_TARGETS for FUZZ_SECONDS; `make check-fuzz` is a quick, seeded run.

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 300
FUZZ_TARGETS ?= $(notdir $(wildcard tests/fuzz/seeds/*))
FUZZERS := $(FUZZ_TARGETS:%=build/fuzz/%)
FUZZ_TESTS := $(FUZZ_TARGETS:%=fuzz:tests/fuzz/%.c)

# What a target links besides the libraries.
parts = $(filter-out %/main.o,$(foreach tool,$(1),$(call objects,utils/$(tool))))
FUZZED_fixed := $(OBJ)/tests/fuzz/notes.o
FUZZED_json := $(OBJ)/tests/fuzz/notes.o
FUZZED_job_control := $(call parts,dfile_exec)
FUZZED_job_log := $(call parts,exec_log)
FUZZED_job_restart := $(call parts,dfile_exec)
FUZZED_join_control := $(call parts,dfile_join)
FUZZED_layout := $(OBJ)/tests/fuzz/notes.o
FUZZED_parquet := $(OBJ)/tests/fuzz/notes.o
FUZZED_records := $(OBJ)/tests/fuzz/notes.o
FUZZED_rules := $(call parts,dfile_transform)
FUZZED_sort_control := $(call parts,dfile_sort)
FUZZED_workbook := $(OBJ)/tests/fuzz/notes.o

# Calls that a target or the harness takes over.
FUZZ_WRAPPED := calloc realloc free tbox_region_reserve tbox_region_free tool_die
$(OUT)partition: FUZZ_WRAPPED += flow_files_create

ifeq ($(OUT),build/fuzz/)
$(FUZZERS): $(OUT)%: $(OBJ)/tests/fuzz/%.o $(OBJ)/tests/fuzz/harness.o $$(FUZZED_$$*) $(COMMON) \
		$(LIBRARIES)
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer -o $@ $^ $(ENGINE_LIBS) -lz $(FUZZ_WRAPPED:%=-Wl,--wrap=%)
endif

.PHONY: fuzzers fuzz check-fuzz

fuzzers:
	$(MAKE) OUT=build/fuzz/ CC=$(FUZZ_CC) ISAL=no PCRE2=no $(FUZZERS) \
		CFLAGS='-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

fuzz: fuzzers
	@tests/fuzz/run $(FUZZ_SECONDS) $(FUZZERS)

check-fuzz: fuzzers
	@tests/run $(FUZZ_TESTS)
