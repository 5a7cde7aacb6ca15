#!/usr/bin/env bats
# The group, window and pivot steps.
# shellcheck disable=SC2016 # $fields are the flow's
load common
load pages

# flow STEPS LINE...: the flow makes these lines of in.csv, with no warning.
flow() {
    dfile_flow --strict -i in.csv "$1" >out.csv
    holds out.csv "${@:2}"
}

# refuses PATTERN STEPS
refuses() {
    fails "$1" dfile_flow -i in.csv -o refused.csv "$2"
    [[ ! -e refused.csv ]]
}

@test "the examples in the page of group, window and pivot print what they show" {
    check_example "$ROOT/man/dfile_flow_group.5"
}

@test "aggregates, windows, shares and pivots agree with Python at any threads and memory" {
    "$ROOT/tests/oracle/groups.py" 0 "$(seeds 25)"
    no_temporary_files
}

@test "no records give no group, or one with no key" {
    lines k,v >in.csv
    flow '( group ( by k ) ( n ( count ) ) )' k,n
    flow '( group ( n ( count ) ) ( d ( count-distinct $v ) ) ( s ( sum $v ) ) ( a ( avg $v ) ) ( m ( median $v ) )
                  ( l ( list $v + ) ) ( f ( first $v ) ) )' n,d,s,a,m,l,f 0,0,,,,,
    flow '( window ( s ( allocate ( sum $v ) $v 2 ) ) ( n ( next $v ) ) )' k,v,s,n
    flow '( pivot ( by k ) ( on v ) ( count ) )' k
    flow '( pivot ( by k ) ( on v a b ) ( count ) )' k,a,b
    flow '( pivot ( on v a b ) ( count ) )' a,b 0,0
    flow '( pivot ( on v.n 1 2 ) ( sum $k ) )' 1,2 '"",'
    lines k,v b,1 a,1 b,2 >in.csv
    flow '( group ( by k.d ) )' k b a
}

@test "a pivot spells a numeric key, and a column, as its first record does" {
    lines k,m 2.0,09 02,1.0 2,01 1,9 01,1 >in.csv
    flow '( pivot ( by k.n ) ( on m.n ) ( count ) )' k,1.0,09 1,1,1 2.0,2,1
    flow '( pivot ( by k.n ) ( on m.n 1 9 ) ( count ) )' k,1,9 1,1,1 2.0,2,1

    awk 'BEGIN { print "k,m"; for (i = 0; i < 120000; i++) printf "%0*d,%d\n", 5 + i % 7, i % 30011, i % 5 }' >in.csv
    dfile_flow -i in.csv '( group ( by k.n ) )' >keys
    for threads in 1 4; do
        dfile_flow --threads $threads --memory 16M -i in.csv '( pivot ( by k.n ) ( on m ) ( count ) ) ( keep k )' | cmp - keys
    done
}

@test "mistakes in a group, a window or a pivot are placed and explained" {
    lines k,v a,1 >in.csv
    refuses "flow:1:28: 'v' is not a key*( first \$v )" '( group ( by k ) ( s ( + 1 $v ) ) )'
    refuses 'expected a name and an aggregate' '( group ( by k ) ( total $v ) )'
    refuses 'one aggregate cannot be inside another' '( group ( s ( sum ( max $v ) ) ) )'
    refuses 'named twice' '( group ( by k ) ( K ( count ) ) )'
    refuses "unknown function 'summ'*sum" '( group ( s ( summ $v ) ) )'
    refuses "unknown field 'w'" '( group ( s ( sum $w ) ) )'
    refuses '( sum X )' '( group ( s ( sum ) ) )'
    refuses 'a percentage from 0 to 100' '( group ( p ( percentile $v 101 ) ) )'
    refuses 'expected a constant' '( group ( l ( list $v $k ) ) )'
    refuses 'comes first' '( group ( n ( count ) ) ( by k ) )'
    refuses 'needs a key or a result' '( group ( by ) )'
    refuses 'has the field*twice' '( group ( by k k ) )'
    refuses 'needs an ( order' '( window ( r ( rank ) ) )'
    refuses 'needs a field to add' '( window ( by k ) )'
    refuses 'come first' '( window ( r ( row-number ) ) ( order k ) )'
    refuses 'AMOUNT WEIGHT PLACES' '( window ( s ( allocate 1 $v ) ) )'
    refuses 'ends in an aggregate' '( pivot ( by k ) ( on v ) )'
    refuses 'listed twice' '( pivot ( by k ) ( on v.n 1 01 ) ( count ) )'
    refuses "'x' is not a number" '( pivot ( by k ) ( on v.n x ) ( count ) )'
}

@test "bad data names its record or its group, and a rejected record counts nowhere" {
    lines k,v,w a,1,1 a,2,x b,y,3 b,4,0 >in.csv
    refuses "group: in.csv: record 2*field w: 'x'" '( group ( by k ) ( s ( sum $v ) ) ( m ( median $w ) ) )'
    refuses "window: in.csv: record 2*field w: 'x'" '( window ( order k.d ) ( s ( sum $v ) ) ( r ( running-sum $w ) ) )'
    refuses "field v: 'y' is not a number*compared with '4'*( text X )*where k is 'b'" '( group ( by k ) ( m ( max $v ) ) )'
    refuses "division by zero*where k is 'a'" '( group ( by k ) ( m ( / 1 ( - ( count ) 2 ) ) ) )'
    refuses "record 3*field k: 'b' is not among the pivot's values" '( pivot ( on k a ) ( count ) )'
    dfile_flow --rejects bad -i in.csv '( group ( by k ) ( n ( count ) ) ( s ( sum $v ) ) ( m ( median $w ) ) )' |
        prints k,n,s,m a,1,1,1 b,1,4,0
    dfile_flow --rejects bad -i in.csv '( window ( order k.d ) ( s ( sum $v ) ) ( r ( running-sum $w ) ) )' |
        prints k,v,w,s,r b,4,0,5,0 a,1,1,5,1
}

@test "sums are exact past 64 and 128 bits, and only a result can overflow" {
    local most=99999999999999999999999999999999999999
    lines v $most $most -$most -9223372036854775808 9223372036854775808 >in.csv
    flow '( group ( s ( sum $v ) ) ( p ( percentile $v 30 ) ) )' s,p $most,-9223372036854775808
    refuses 'the running sum overflows' '( window ( r ( running-sum $v ) ) )'
    refuses 'the sum overflows' '( group ( s ( sum ( abs $v ) ) ) )'
    lines v 9223372036854775807 1 -0.5 >in.csv
    flow '( window ( v ( running-sum $v ) ) )' v 9223372036854775807 9223372036854775808 9223372036854775807.5
}

@test "allocate gives spare units to the earliest of equals, and refuses what it cannot share" {
    lines k,w,a a,1,1 a,1,1 a,,1 a,1,1 b,2, b,3, >in.csv
    flow '( window ( by k ) ( s ( allocate $a $w 2 ) ) ) ( keep k s )' k,s a,0.34 a,0.33 a, a,0.33 b, b,
    refuses "must be the same*both '1' and ''" '( window ( s ( allocate $a $w 2 ) ) )'
    refuses 'cannot be allocated exactly in 2 places' '( window ( s ( allocate 0.005 $w 2 ) ) )'
    refuses "the weights sum to zero*where k is 'a'" '( window ( by k ) ( s ( allocate 5 ( - $w 1 ) 2 ) ) )'
    refuses 'overflows the 38 digits' '( window ( s ( allocate 100 $w 37 ) ) )'
}

@test "one key that has all the records spills, and gives the same bytes" {
    awk 'BEGIN { srand(3); print "k,v"; for (i = 0; i < 40000; i++) print "a," 1 + int(rand() * 30000) }' >in.csv
    local results='( d ( count-distinct $v ) ) ( m ( median $v ) )'
    for steps in "( group ( by k ) $results ( l ( list \$v - ) ) )" "( window ( by k ) $results ( s ( allocate 77.77 \$v 2 ) ) )"; do
        dfile_flow -i in.csv "$steps" >expected
        dfile_flow --stats --memory 300K --threads 13 -i in.csv "$steps" 2>stats | cmp - expected
        grep 'group .*spilled=[1-9]' stats
    done
    dfile_flow -i expected:csv,header '( group ( d ( first $d ) ) ( s ( sum $s ) ) )' |
        prints d,s "$(tail -n +2 in.csv | sort -u | wc -l),77.77"
    no_temporary_files
}

@test "the quantiles of a key that has spilled agree with Python, however its numbers are spread" {
    python3 - >expected <<'END'
import random
from decimal import Decimal

draw = random.Random(4)
spreads = {
    "finer later": lambda i: Decimal(draw.randrange(-10**6, 10**6)).scaleb(-(i // 3000)),
    "one value": lambda i: Decimal(-7),
    "past a word": lambda i: Decimal(draw.randrange(10**18)).scaleb(-(i // 11999) * 3),
    "two heaps": lambda i: Decimal(i % 2 * 10**15 + draw.randrange(9)),
    "whole word": lambda i: Decimal((-2**63, 2**63 - 1)[i] if i < 2 else draw.randrange(-2**63, 2**63)),
}
print("k,m,least,p,most")
with open("in.csv", "w") as file:
    print("k,v", file=file)
    for key, spread in spreads.items():
        values = [spread(i) for i in range(12000)]
        file.writelines(f"{key},{value:f}\n" for value in values)
        values.sort()
        wanted = (values[5999] + values[6000]) / 2, values[0], values[11987], values[-1]
        print(key, *(f"{value.normalize():f}" for value in wanted), sep=",")
END
    local results='( m ( median $v ) ) ( least ( percentile $v 0 ) ) ( p ( percentile $v 99.9 ) ) ( most ( percentile $v 100 ) )'
    dfile_flow --stats --memory 300K -i in.csv "( group ( by k ) $results )" 2>stats | cmp - expected
    grep 'group .*spilled=[1-9]' stats
}

@test "many keys, some of them common, agree with SQLite in and out of memory" {
    awk 'BEGIN { srand(5); print "k,v"; for (i = 0; i < 150000; i++) print int(rand() ^ (i < 90000 ? 9 : 1) * 90000) "," i }' >in.csv
    sqlite3 -csv -header :memory: '.import in.csv t' \
        'SELECT k, count(*) n, sum(v) s, min(v + 0) f, max(v + 0) l FROM t GROUP BY k ORDER BY k' | tr -d '\r' >expected
    for options in '--threads 1' '--threads 2 --memory 4M' '--threads 64'; do
        # shellcheck disable=SC2086 # the options are words
        DFILE_BLOCK_SIZE=9000 dfile_flow $options -i in.csv \
            '( group ( by k ) ( n ( count ) ) ( s ( sum $v ) ) ( f ( first $v ) ) ( l ( last $v ) ) )' | cmp - expected
    done
}

@test "keys that come in order, and then start again, are each one group" {
    awk 'BEGIN { print "k,v"; for (i = 0; i < 200000; i++) print int(i / 3) % 50000 "," i * 7919 % 1000003 * 1009 "." i % 100 }' >in.csv
    python3 - >expected <<'END'
import collections, csv, decimal
totals = collections.defaultdict(decimal.Decimal)
for key, value in list(csv.reader(open("in.csv")))[1:]:
    totals[key] += decimal.Decimal(value)
print("k,s", *(f"{key},{totals[key]:.2f}" for key in sorted(totals)), sep="\n")
END
    for threads in 1 3; do
        DFILE_BLOCK_SIZE=9000 dfile_flow --threads $threads -i in.csv '( group ( by k ) ( s ( round ( sum $v ) 2 ) ) )' | cmp - expected
    done
}

@test "the steps after a pivot whose fields depend on the data are planned once it has them" {
    lines k,m,v a,10,1 a,9,2 b,9,3 b,,4 >in.csv
    flow '( pivot ( by k ) ( on m.n ) ( coalesce ( sum $v ) 0 ) ) ( compute ( t ( + $9 $10 ) ) ) ( sort t.d k.d.a )' \
        k,m_empty,9,10,t b,4,3,0,3 a,0,2,1,3
    flow '( stream all ( where ( > $v 0 ) ) )
          ( stream wide ( from all ) ( pivot ( by k ) ( on m ) ( count ) ) ( write wide.csv ) )
          ( stream turned ( pivot ( on k ) ( sum $v ) ) )
          ( stream both ( from all wide turned ) ( keep k v 9 b ) )' k,v,9,b a,1,, a,2,, b,3,, b,4,, a,,1, b,,1, ,,,7
    holds wide.csv k,m_empty,10,9 a,0,1,1 b,1,0,1
    refuses "unknown field '11'" '( write early.csv ) ( pivot ( by k ) ( on m ) ( count ) ) ( keep 11 )'
    [[ ! -e early.csv ]]
    dfile_flow --explain -i in.csv '( pivot ( by k ) ( on m ) ( count ) ) ( limit 1 )' | grep 'depend on the data'
    lines k,m a,x a,X >in.csv
    refuses "the value 'x' of m cannot name a field" '( pivot ( by k ) ( on m ) ( count ) )'
    { echo m; seq 70000; } >in.csv
    refuses 'm has more values than the 65535 fields' '( pivot ( on m ) ( count ) )'
}

@test "a window shows no hidden field, and rejects no record that has counted in another" {
    lines k,v,d a,1,2026-01-01 a,x,2026-01-02 a,3,never >in.csv
    fails 'choose from k, d, v' dfile_flow -i in.csv '( window ( v ( sum $v ) ) ( u $nothing ) )'
    dfile_flow --explain -i in.csv '( window ( v ( / $v ( sum $v ) ) ) ( u ( next $v ) ) )' >plan
    run -1 grep '#' plan

    dfile_flow --rejects bad -i in.csv '( window ( by k ) ( y ( year $d ) ) ( n ( count ) ) )
        ( keep v y n )' | prints v,y,n 1,2026,2 x,2026,2
    for x in '( + 1 ( previous $v ) )' '( + $v ( count ) )' '( sum ( next $v ) )'; do
        for by in '' '( by k )'; do
            fails "'x' is not a number" dfile_flow --rejects bad -i in.csv -o out.csv "( window $by ( s $x ) )"
        done
    done

    fails "unknown field 'z'" dfile_flow -i in.csv -o out.csv \
        '( write early.csv ) ( pivot ( by k ) ( on v ) ( count ) ) ( keep z )'
    [[ ! -e early.csv && ! -e out.csv ]]
}
