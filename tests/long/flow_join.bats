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

@test "comparisons that are searched for agree with those that are tried" {
    "$ROOT/tests/oracle/join_conditions.py" 1000 2000
}

@test "ten times the records cost any join at most 15 times the instructions, in memory" {
    command -v valgrind >/dev/null || skip 'it needs Valgrind'
    ulimit -f 200000
    TURN=0 timeout 3000 "$ROOT/tests/long/join_growth.py" 2000 1G
}

@test "and at most 15 times the instructions, spilled" {
    command -v valgrind >/dev/null || skip 'it needs Valgrind'
    ulimit -f 200000
    TURN=1 timeout 3000 "$ROOT/tests/long/join_growth.py" 3000 128K
    timeout 3000 "$ROOT/tests/long/join_growth.py" 3000 128K 'five keys.*!=.*(full|semi).*first'
}

@test "and at most 15 times the scratch space" {
    ulimit -f 400000
    TURN=2 MEASURE=scratch timeout 3000 "$ROOT/tests/long/join_growth.py" 25000 1M
}

@test "a join of one huge key stays within its memory" {
    ulimit -f 2000000
    awk 'BEGIN { print "k,low,high,pad"; for (i = 0; i < 1000000; i++) printf "k,%d,%d,%040d\n", i * 7 % 1000000, i * 7 % 1000000 + 500000, i }' >j.csv
    awk 'BEGIN { print "k,x"; for (i = 0; i < 1000000; i++) print "k," i * 13 % 1000000 }' >in.csv
    for clauses in '( as-of x low )' '( between x low high ) ( last ) ( full )' '( match ( >= $x $low ) ) ( first )'; do
        timeout 300 /usr/bin/time -f %M -o peak dfile_flow --memory 48M -i in.csv -o out.csv "( join j.csv ( on k ) $clauses )"
        (($(wc -l <out.csv) == 1000001 && $(<peak) <= 48 * 1024 * 6 / 5))
    done
}
