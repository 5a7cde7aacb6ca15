#!/usr/bin/env bats
# Seeded random flows of every step, against SQLite and against themselves.
# tests/long/flow.bats runs many more.
load common

@test "random flows agree with SQLite, at any threads and memory" {
    "$ROOT/tests/oracle/flows.py" 1 "$(seeds 60)"
    no_temporary_files
}

@test "random flows give the same outputs and rejects with each pass on and off" {
    "$ROOT/tests/oracle/plans.py" 1 "$(seeds 45)"
    no_temporary_files
}
