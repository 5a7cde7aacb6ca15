#!/usr/bin/env bats
# The seeded tests of dialects and shares, with many more seeds.
load ../cli/common

@test "random tables agree with Python's csv module" {
    python3 "$ROOT/tests/cli/dialects.py" 1000 2000
}

@test "the shares are each record once, in order" {
    python3 "$ROOT/tests/cli/parts.py" 1000 1000
}

@test "many more tables, saved in many ways, give the clean file's answers" {
    python3 "$ROOT/tests/cli/saved.py" 1000 2000
}
