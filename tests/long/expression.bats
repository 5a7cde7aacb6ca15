#!/usr/bin/env bats
load ../cli/common

@test "many random expressions agree with Python's fractions" {
    python3 "$ROOT/tests/cli/expressions.py" arithmetic 2 10000
}

@test "many long ors of comparisons agree with Python" {
    python3 "$ROOT/tests/cli/expressions.py" decisions 2 200
}

@test "every time zone agrees with Python's zoneinfo" {
    python3 "$ROOT/tests/cli/expressions.py" zones 2 1000
}
