#!/usr/bin/env bats
# The group, window and pivot steps, at length.
# shellcheck disable=SC2016 # $fields are the flow's
load ../cli/common

@test "many seeds agree with Python" {
    "$ROOT/tests/oracle/groups.py" 100 300
    "$ROOT/tests/oracle/groups.py" 500 15 30000
    "$ROOT/tests/oracle/state.py" 100 300
    "$ROOT/tests/oracle/state.py" 500 8 40000
}

@test "each stays within its memory and a fifth, with many keys or with one" {
    skip_if_sanitized
    awk 'BEGIN { srand(1); print "one,k,v,t"
                 for (i = 0; i < 3000000; i++) printf "a,%d,%.2f,text-that-takes-room-%d\n", rand() * 2e6, rand() * 999, i }' >in.csv
    for by in k one; do
        for steps in "( group ( by $by ) ( s ( sum \$v ) ) ( l ( last \$t ) ) )" \
            "( group ( by $by ) ( d ( count-distinct \$t ) ) ( m ( median \$v ) ) )" \
            "( window ( by $by ) ( order v.n ) ( n ( next \$t ) ) ( s ( allocate 100 ( + \$v 1 ) 2 ) ) )" \
            "( window ( by $by ) ( p ( previous \$t 2000000 ) ) ( n ( next \$t 9 ) ) ( s ( rolling 2000000 ( sum \$v ) ) ) )" \
            "( series i 1 2 ) ( window ( by $by ) ( c ( + ( carried c 0 ) \$v ) ) ) ( group ( by $by ) ( stddev \$c ) )" \
            "( compute ( c ( mod \$k 5 ) ) ) ( pivot ( by $by ) ( on c ) ( max \$t ) )"; do
            dfile_flow -i in.csv "$steps" | cksum >expected
            for threads in 2 64; do
                /usr/bin/time -f %M -o peak dfile_flow --threads $threads --memory 48M -i in.csv "$steps" | cksum | cmp - expected
                echo "$steps, $threads threads: $(<peak) KiB"
                (($(<peak) <= 48 * 1024 * 6 / 5))
            done
        done
    done
}
