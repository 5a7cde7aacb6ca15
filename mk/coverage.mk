# Line coverage of the libraries and utilities by the tests. It needs GCC.

COVERAGE_FLOOR := 90

.PHONY: coverage
coverage:
	$(MAKE) OUT=build/coverage/ CC=gcc test-programs \
		CFLAGS='-O0 -g --coverage -fprofile-update=atomic -include tests/coverage/exit.h'
	find build/coverage -name '*.gcda' -delete
	tests/run $(addprefix coverage:,$(SELF_CONTAINED_TESTS))
	@tests/coverage/report build/coverage/obj $(COVERAGE_FLOOR)
