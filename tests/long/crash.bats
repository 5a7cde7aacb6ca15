#!/usr/bin/env bats
# The proofs of transactions: see tests/fault/crash.py and crowd.py. The "set" is a run that replaces
# and archives a file, appends to a small one and in place to another, and replaces partitions.
load ../fault/stepping

@test "a run is killed at every system call" {
    work_in_memory
    crash.py set kill term
    crash.py archive kill
}

@test "every system call of a run fails" {
    work_in_memory
    crash.py set fail fail-onward --seed 1
}

@test "a recovery is killed at every system call, and each one fails" {
    work_in_memory
    crash.py set kill-recovery fail-recovery --seed 2
}

@test "the power is cut during a run, and during its recovery" {
    work_in_memory
    crash.py set power power-in-recovery
}

@test "the same for one output, and without hard links" {
    work_in_memory
    crash.py replace kill term fail power
    crash.py extend kill term fail fail-onward power kill-recovery power-in-recovery
    crash.py pair-without-links kill fail-onward power power-in-recovery
}

@test "the power cuts find out each kind of sync that is left out" {
    work_in_memory
    for paths in '^out/a$' '^out/b$' '\.tmp$' '\.dfile-journal$'; do
        run -1 crash.py pair power --ignore-sync "$paths"
        [[ $output == 'a power cut leaves'* ]]
    done
    for paths in '^out/a$' 'ledger\.csv$' '\.tmp$'; do
        run -1 crash.py extend power --ignore-sync "$paths"
        [[ $output == 'a power cut leaves'* ]]
    done
}

@test "a crowd of runs, some of them killed, leaves what some order explains" {
    crowd.py 2 20
}
