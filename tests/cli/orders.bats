#!/usr/bin/env bats
# A declared order lets steps stream, and a file that is named twice is read once.
# shellcheck disable=SC2016 # $fields are the flow's
load common

setup() {
    common_setup
    awk 'BEGIN { print "k,n,v"; for (i = 0; i < 60000; i++) printf "k%05d,%d,%d\n", i / 7, i, i % 13 }' >big.csv
    awk 'BEGIN { print "k,w"; for (i = 0; i < 9000; i += 2) printf "k%05d,%d\n", i, i }' >side.csv
}

# agrees PATTERN ARGUMENT...: the plan matches, and gives the bytes of the flow as written.
agrees() {
    dfile_flow --explain "${@:2}" | tee plan | grep -q -- "$1"
    dfile_flow --no-optimize "${@:2}" >expected
    dfile_flow --threads 1 "${@:2}" | cmp - expected
    dfile_flow --threads 5 "${@:2}" | cmp - expected
}

@test "steps stream in a declared order" {
    agrees 'group streaming, by k' -i big.csv:sorted=k+n.n '( group ( by k ) ( s ( sum $v ) ) ( m ( median $v ) ) )'
    agrees 'unique streaming, by k' -i big.csv:sorted=k '( where ( > $v 3 ) ) ( unique k ( duplicates d.csv ) )'
    agrees 'is left out' -i big.csv:sorted=k+n.n '( window ( by k ) ( order n ) ( r ( row-number ) ) )'
    agrees 'is left out' -i big.csv:sorted=n.n '( sort n )'
    for mode in '' '( outer )' '( anti )' '( semi )'; do
        agrees merge-join -i big.csv:sorted=k "( join side.csv:sorted=k ( on k.a.a ) $mode )"
    done
}

@test "another order than the one needed changes nothing" {
    agrees 'group by v' -i big.csv:sorted=k '( group ( by v ) ( s ( sum $n ) ) )'
    agrees 'group by n' -i big.csv:sorted=n.n '( group ( by n ) ( s ( sum $v ) ) )'
    agrees 'sort by k.d' -i big.csv:sorted=k '( sort k.d )'
}

@test "a declared order is checked to the end, by every tool" {
    echo k00001,0,0 >>big.csv
    fails 'record 60001*out of order*sorted=' dfile_flow -i big.csv:sorted=k -o out.csv '( sort k ) ( limit 1 )'
    fails 'out of order' dcat -f v -o out.csv big.csv:sorted=k
    fails 'sorted=*unknown field' dcat big.csv:sorted=k+nothing
    [[ ! -e out.csv ]]
}

@test "a file that two streams read is read once, unless one would have to wait" {
    local totals='( stream t ( read big.csv ) ( group ( by v ) ( s ( sum $n ) ) ) )'
    agrees group "$totals" '( stream u ( read big.csv ) ( group ( by v ) ( c ( count ) ) ) ( join t ( on v ) ) )'
    [[ $(grep -c 'read big.csv' plan) == 1 ]]
    local joined='( stream u ( read big.csv ) ( join t ( on v ) ) )'
    agrees again "$totals" "$joined"
    dfile_flow --stats -o out.csv "$totals" "$joined" 2>stats
    grep -q 'read=60000' stats
    run ! grep -q wait stats
}
