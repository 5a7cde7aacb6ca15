#!/usr/bin/env bats
# A sample of the proofs in tests/long/crash.bats, and what a transaction costs in syncs.
load ../fault/stepping

@test "a sample of kills, failures and power cuts leaves all old or all new" {
    work_in_memory
    crash.py set kill term fail fail-onward power kill-recovery fail-recovery power-in-recovery --most 20
    crash.py extend power
    crash.py replace power
}

@test "the power cuts find out a sync that is left out" {
    work_in_memory
    run -1 crash.py replace power --ignore-sync '^out/b$'
    [[ $output == *'the files are old, though they had been given out as new'* ]]
}

@test "a small crowd leaves what some order explains" {
    crowd.py 1 3
}

# syncs COMMAND...
syncs() {
    "$STEPPER" kill none 1 "$(command -v "$1")" "${@:2}" 3>calls
    grep -c '^[a-z]*sync' calls
}

@test "a run with one output makes two syncs, and an append in place three" {
    lines k,v 1,a >in.csv
    [[ $(syncs dcat -o out.csv in.csv) == 2 ]]
    [[ $(syncs dfile_sort -k k -i out.csv -o out.csv) == 2 ]]
    [[ $(syncs dfile_sort --append -k k -i in.csv -o out.csv) == 2 ]]
    [[ $(DFILE_IN_PLACE=1 syncs dfile_sort --append -k k -i in.csv -o out.csv) == 3 ]]
    [[ $(syncs dcat -o two/new/out.csv in.csv) == 4 ]]
}
