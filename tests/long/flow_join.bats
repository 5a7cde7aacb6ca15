#!/usr/bin/env bats
# Joins at length.
# shellcheck disable=SC2016 # $fields are the flow's
load ../cli/common

@test "random joins agree with SQLite" {
    "$ROOT/tests/oracle/joins.py" 1000 1000
    "$ROOT/tests/oracle/joins.py" 5000 30 700
}

# A scan would make 10^12 comparisons, and never end.
@test "a million ranges under one key are searched, though some cover all the others" {
    awk 'BEGIN { print "low,high"; print "-5,"; for (i = 0; i < 1000000; i++) print i * 7 % 1000000 * 10 "," i * 7 % 1000000 * 10 + 14 }' >j.csv
    awk 'BEGIN { print "x"; for (i = 1; i < 1000000; i++) print i * 10 + i % 2 * 5 }' >in.csv
    for memory in 2G 48M; do
        dfile_flow --memory $memory -i in.csv '( join j.csv ( between x.n low high ) ) ( group ( n ( count ) ) )' | prints n 2499997
        dfile_flow --memory $memory -i in.csv '( join j.csv ( as-of x.n low ) ) ( group ( n ( sum ( - $x $low ) ) ) )' | prints n 2500000
    done
}
