# The tests: as built; under AddressSanitizer and UBSan; and the threaded paths under
# ThreadSanitizer, in a build that has zlib alone.

UNIT_SOURCES := $(wildcard tests/unit/*.c)
UNIT_TESTS := $(patsubst %.c,$(OBJ)/%,$(UNIT_SOURCES))
QUICK_TESTS := $(wildcard tests/cli/*.bats) $(UNIT_SOURCES)
# Less those that compile programs of their own, and so cannot link every variant of the libraries.
SELF_CONTAINED_TESTS := $(filter-out %/api.bats,$(QUICK_TESTS))
SLOW_TESTS := $(wildcard tests/slow/*.bats)
LONG_TESTS := $(wildcard tests/long/*.bats)
THREAD_TESTS := tests/unit/pipeline.c \
	$(patsubst %,tests/cli/%.bats,compression dfile_diff dfile_flow flow_random threads)

$(UNIT_TESTS): %: %.o $(COMMON) $(LIBRARIES)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ENGINE_LIBS) -lcmocka -lz $(LDLIBS)

.PHONY: check check-long test-programs asan tsan

test-programs: all $(UNIT_TESTS)

asan:
	$(MAKE) OUT=build/asan/ test-programs \
		CFLAGS='-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all'

tsan:
	$(MAKE) OUT=build/tsan/ test-programs CFLAGS='-O1 -g1 -fsanitize=thread' ISAL=no PCRE2=no

# ALL=yes adds check-slurm to the same run and count. The longest start first.
check: test-programs $(if $(ALL),slurm-packages)
	@tests/run $(if $(ALL),$(SLURM_TESTS)) $(SLOW_TESTS:%=plain:%) $(QUICK_TESTS:%=plain:%)

# What is too long for CI, and in full what CI only samples (`repeats` in tests/cli/common.bash).
check-long: test-programs asan tsan fuzzers lint
	@DFILE_TEST_LONG=1 TEST_SECONDS=7200 tests/run $(LONG_TESTS:%=plain:%) $(SLOW_TESTS:%=plain:%) \
		$(THREAD_TESTS:%=tsan:%) $(QUICK_TESTS:%=asan:%) $(FUZZ_TESTS)
