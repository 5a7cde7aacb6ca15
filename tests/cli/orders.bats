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
        agrees merge-join -i big.csv:sorted=k "( join side.csv:sorted=k ( on k ) $mode )"
    done
}

@test "a sort of inputs that are in its order is a merge" {
    awk 'BEGIN { print "n,k,x"; for (i = 0; i < 30000; i++) printf "%d,k%05d,x%d\n", i * 2, i / 5, i }' >other.csv
    local by_k=(-i big.csv:sorted=k -i side.csv:sorted=k -i other.csv:sorted=k)
    agrees 'sort merging, by k.a.a' "${by_k[@]}" '( sort k.a.a )'
    { dcat -f k big.csv; dcat -f k side.csv; dcat -f k other.csv; } | sort | cmp - <(dcat -f k ./expected)
    agrees 'sort merging' "${by_k[@]}" '( sort k.a.a ) ( compute ( r ( record-number ) ) ) ( unique k )'
    agrees 'sort merging, by n' -i big.csv:sorted=n.n -i other.csv:sorted=n.n '( sort n ) ( keep n k )'
    dfile_flow --stats "${by_k[@]}" -o out.csv '( sort k.a.a )' 2>stats
    grep 'read side.csv in=4500 out=4500' stats
    grep 'sort in=94500 out=94500' stats
    agrees 'sort by k.a.a' -i big.csv:sorted=k -i side.csv '( sort k.a.a )'
    agrees 'sort by k.a.a' --rejects bad "${by_k[@]}" '( sort k.a.a )'
}

@test "a merge checks its inputs to their ends, and across their files" {
    echo k00001,0 >>side.csv
    fails 'side.csv: record 4501*out of order' dfile_flow -i big.csv:sorted=k -i side.csv:sorted=k -o out.csv \
        '( sort k.a.a ) ( limit 100001 )'
    lines k,v b,1 >part1.csv
    lines k,v a,2 >part2.csv
    fails 'part2.csv: record 1*out of order' dfile_flow -i big.csv:sorted=k -i 'part?.csv:sorted=k' -o out.csv '( sort k.a.a )'
    fails 'part2.csv: record 1*out of order' dfile_sort -k k -i 'part?.csv:sorted=k' -o out.csv
    dfile_sort -k k -m 'part?.csv' | prints k,v a,2 b,1
    lines k 2 0001E1 30 >odd.csv
    fails "odd.csv: record 2*may be a code*leave out the option sorted=" dfile_flow -i odd.csv:sorted=k.n -i odd.csv:sorted=k.n '( sort k )'
    dfile_flow -i odd.csv -i odd.csv '( sort k.n )' | prints k 2 2 0001E1 0001E1 30 30
    lines k,v a,1 b,2 c,4 total,7 >totalled.csv
    fails 'totalled.csv*footer' dfile_flow -i part1.csv:sorted=k -i totalled.csv:sorted=k \
        '( sort k.a.a ) ( window ( s ( running-sum $v ) ) )'
}

@test "the classic tools use an order that an option declares, with the same results" {
    dfile_agfunc -H -k k -s v,s -i big.csv:sorted=k+n.n | cmp - <(dfile_agfunc -H -k k -s v,s -i big.csv)
    dfile_join -H -k k -f w -i big.csv:sorted=k -j side.csv:sorted=k | cmp - <(dfile_join -H -k k -f w -i big.csv -j side.csv)
    dfile_sort -k k -i big.csv:sorted=k+n.n -i side.csv | cmp - <(dfile_sort -k k -i big.csv -i side.csv)
    lines k,w k00001,new >new.csv
    [[ $(dfile_apply -k k -i side.csv:sorted=k -n new.csv | tail -n 1) == k00001,new ]]
    lines k,v 01,a 1,b 1,c >twice.csv
    DFILE_PASSES=filters dfile_unique -k k.n,k -i twice.csv | prints k,v 01,a 1,c
}

@test "a merge's side may be in a longer order, all of which is checked" {
    for mode in '' '( outer ) ( last )' '( anti )'; do
        DFILE_BLOCK_SIZE=3000 agrees merge-join -i side.csv:sorted=k "( join big.csv:sorted=k+n.n ( on k ) $mode )"
    done
    echo k08571,5,0 >>big.csv
    fails 'record 60001*out of order*sorted=' dfile_flow -i side.csv:sorted=k '( join big.csv:sorted=k+n.n ( on k ) )'
}

@test "a merge spills a key that has too many records" {
    awk 'BEGIN { print "k,v"; for (i = 0; i < 9000; i++) print (i < 10 ? "a" : i < 5000 ? "b" : i < 8990 ? "d" : "e") "," i }' >side.csv
    lines k,n a,1 b,2 b,3 b,4 c,5 d,6 d,7 e,8 >in.csv
    for size in '' 8; do
        DFILE_BLOCK_SIZE=$size agrees merge-join --memory 200K -i in.csv:sorted=k '( join side.csv:sorted=k ( on k ) ( outer ) )'
    done
    dfile_flow --stats --memory 200K -i in.csv:sorted=k -o out.csv '( join side.csv:sorted=k ( on k ) )' 2>&1 |
        grep 'merge-join.*spilled=[1-9]'
}

@test "a merge fails for the keys that a hash join fails for, and no others" {
    local step='( join side.csv:sorted=k ( on k ) )'
    export DFILE_PASSES=methods
    lines k,w 012,a 5,b >side.csv
    lines k 12 5 >in.csv
    dfile_flow --explain -i in.csv:sorted=k "$step" | grep merge-join
    fails "record 1*k='12' has no match, but side.csv*has k='012'" dfile_flow -i in.csv:sorted=k -o out.csv "$step"
    fails "k='12' has no match" dfile_flow -i in.csv:sorted=k -o out.csv "$step ( limit 1 )"
    fails "k='12' has no match" dfile_flow -i -:sorted=k -o out.csv "$step" < <(cat in.csv)
    lines k 13 5 >in.csv
    agrees merge-join -i in.csv:sorted=k "$step"
    lines k,w '" ",a' 5,b >side.csv
    lines k,v ,1 5,2 >in.csv
    fails 'record 1*the key is empty' dfile_flow -i in.csv:sorted=k -o out.csv "$step"
    [[ ! -e out.csv ]]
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
