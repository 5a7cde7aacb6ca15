# Benchmarks. Run them on a quiet machine; docs/performance.md describes them.

.PHONY: bench bench-stress

bench: all
	tests/bench/install-peers
	tests/bench/race.py $(JOBS)

bench-stress: all
	tests/bench/install-peers
	tests/bench/stress.py $(PARTS)
