# Benchmarks. Run them on a quiet machine; docs/performance.md describes them.

API_ROWS ?= 10000000
BENCH := $(OBJ)/tests/bench

.PHONY: bench bench-api bench-questions bench-serial bench-stress

# One after the other, even under -j.
bench: all
	$(MAKE) bench-api
	tests/bench/install-peers
	tests/bench/race.py $(JOBS)

$(BENCH)/api_read: $(OUT)lib/libdfile.a $(OUT)lib/libtbox.a
$(BENCH)/api_read $(BENCH)/gen: %: %.o
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ -lz $(LDLIBS)

bench-api: $(BENCH)/api_read $(BENCH)/gen
	data=$$(mktemp) && trap 'rm -f "$$data"' EXIT && \
		$(BENCH)/gen usage $(API_ROWS) >"$$data" && $(BENCH)/api_read "$$data"

bench-questions: all
	tests/bench/install-peers
	tests/bench/questions.py $(QUESTIONS)

bench-stress: all
	tests/bench/install-peers
	tests/bench/stress.py $(PARTS)

# The tools again, from the same objects, with a clock around each stage of their pipelines.
TIMED_CALLS := tbox_pipeline_new \
	$(addprefix pthread_,mutex_lock mutex_unlock cond_wait cond_signal cond_broadcast)
TIMED_TOOLS := $(TOOLS:%=$(BENCH)/timed/%)
$(TIMED_TOOLS): $(BENCH)/timed/%: $$(call objects,utils/%) $(BENCH)/stage_clock.o $(COMMON) $(LIBRARIES)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $(TIMED_CALLS:%=-Wl,--wrap=%) -o $@ $^ $(ENGINE_LIBS) -lz $(LDLIBS)

bench-serial: $(TIMED_TOOLS)
	tests/bench/serial.py $(BENCH)/timed $(JOBS)
