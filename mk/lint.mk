# Each file's lint is a target of its own, so that it runs in parallel and only after a change.
SOURCE_DIRS := include libtbox libsexpr libdfile libwhere libflow libjoblog utils tests cfg
C_FILES := $(shell find $(wildcard $(SOURCE_DIRS)) -name '*.[ch]')
SHELL_FILES := $(shell grep -rlE '^.!.*(sh|bats)$$' .ci scripts tests cfg docs) \
	$(wildcard tests/*/*.bash completion/*.bash)
PYTHON_FILES := $(wildcard tests/*/*.py tests/*/*/*.py)
MAN_PAGES := $(wildcard man/*.[1-9])
LINTED := $(patsubst %,build/lint/%.ok,$(C_FILES) $(SHELL_FILES) $(MAN_PAGES))

# How far the analyzer follows each function. CI goes less far, to stay within ten minutes.
ANALYZER_NODES ?= 75000
ANALYZER := -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)

.PHONY: lint
lint: $(LINTED) build/lint/python.ok

# The benchmarks are the only Python that is not a test, and so the only that is typed.
build/lint/python.ok: $(PYTHON_FILES)
	flake8 --max-line-length 125 $^
	mypy --strict --cache-dir build/lint/mypy $(filter tests/bench/%,$^)
	@touch $@

build/lint/%.c.ok: %.c .clang-format .clang-tidy
	clang-format --dry-run -Werror $<
	@clang-tidy --quiet $< -- -std=c11 -Wreserved-identifier -Wno-reserved-macro-identifier \
		$(ALL_CPPFLAGS) $(TOOL_CPPFLAGS) $(ANALYZER) 2>/dev/null
	@mkdir -p $(@D) && touch $@

build/lint/%.h.ok: %.h .clang-format
	clang-format --dry-run -Werror $<
	@mkdir -p $(@D) && touch $@

build/lint/man/%.ok: man/%
	mandoc -T lint -W warning $<
	@mkdir -p $(@D) && touch $@

build/lint/%.ok: %
	shellcheck -x -P SCRIPTDIR $<
	@mkdir -p $(@D) && touch $@
