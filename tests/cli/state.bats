#!/usr/bin/env bats
# Windows with state, series, explode, expressions as keys, and the functions of calendars and moments.
# shellcheck disable=SC2016 # $fields are the flow's
load common

setup() {
    common_setup
    lines id,name,city,day,qty,price,tags '1,Ada,Oslo,2026-01-31,2,1.50,a;b' 2,bo,Bergen,2026-02-03,,2.25, \
        3,Cyril,Oslo,2026-02-10,6,0.40,b '4,ada,Bergen,2026-03-01,1,9.00,c;a' >in.csv
}

# gives STEPS LINE...
gives() {
    dfile_flow --strict -i in.csv "$1" >out.csv
    holds out.csv "${@:2}"
}

# refuses PATTERN STEPS: in the pattern, a parenthesis is only itself.
refuses() {
    fails "${1//(/[(]}" dfile_flow -i in.csv -o refused.csv "$2"
    [[ ! -e refused.csv ]]
}

@test "state, series, calendars and moments agree with Python at any threads and memory" {
    "$ROOT/tests/oracle/state.py" 0 "$(seeds 16)"
    no_temporary_files
}

@test "a first guess at an everyday question works, or is told the spelling" {
    gives '( group ( count ) )' count 4
    gives '( group ( count * ) )' count 4
    gives '( group ( by city ) ( count ) ( sum $qty ) )' city,count,sum_qty Bergen,2,1 Oslo,2,8
    gives '( group ( avg $price ) ( min $day ) ( max $day ) )' avg_price,min_day,max_day 3.2875,2026-01-31,2026-03-01
    gives '( group ( sum ( * $qty $price ) ) )' sum_qty_price 14.4
    gives '( group ( count-distinct $city ) ( percentile $price 90 ) )' count_distinct_city,percentile_price_90 2,9
    gives '( group ( stddev $qty ) )' stddev_qty 2.645751311064591
    gives '( group ( by ( month ( truncate-time $day month ) ) ) ( count ) )' month,count 2026-01-01,1 2026-02-01,2 2026-03-01,1
    gives '( sort ( descending qty ) ) ( limit 1 ) ( keep id )' id 3
    gives '( explode tags ";" ) ( group ( by tags ) ( count ) )' tags,count ,1 a,2 b,2 c,1
    refuses '( keep FIELD... )' '( select name qty )'
    refuses '( where CONDITION )' '( filter ( > $qty 1 ) )'
    refuses '( sort KEY... )' '( order-by qty )'
    refuses '( limit N )' '( head 2 )'
    refuses '( unique *)' '( distinct city )'
    refuses '( group ( by plan ) ( count )' '( count )'
    refuses '( group ( by city ) ( count ) )' '( group city ( count ) )'
    refuses '( avg X )' '( group ( by city ) ( mean $qty ) )'
    refuses '( avg X )' '( group ( m ( mean $qty ) ) )'
    refuses 'write $qty' '( group ( sum qty ) )'
    refuses '( month ( month $day ) )' '( group ( by ( month $day ) ) ( count ) )'
    refuses '( = A B )' '( where ( == $city Oslo ) )'
    refuses 'write $qty' '( where ( > qty 1 ) )'
    refuses 'operator comes first' '( where $qty > 1 )'
    refuses '( > $qty 500 )' '( where ( qty > 1 ) )'
    refuses '( empty X )' '( where ( is-null $qty ) )'
    refuses 'FIELD.d' '( sort qty desc )'
    refuses 'FIELD.d' '( sort -qty )'
    refuses '( descending X )' '( sort ( length $name ) )'
    refuses '( order KEY... )' '( top 2 price )'
    refuses 'the new name comes first' '( rename ( name customer ) )'
    refuses '( upper X )' '( compute ( n ( toupper $name ) ) )'
    refuses 'stands in a group or a window' '( compute ( total ( sum $qty ) ) )'
    refuses 'least and greatest' '( compute ( most ( max $qty 3 ) ) )'
    refuses '( previous X *)' '( window ( order day ) ( before ( lag $qty ) ) )'
    refuses '( by KEY... )' '( window ( partition-by city ) ( all ( sum $qty ) ) )'
    refuses '( result ( running-sum $qty ) )' '( window ( running-sum $qty ) )'
}

@test "an expression is a key in each step, and never changes a field of the input" {
    gives '( sort ( descending ( length $name ) ) id.d ) ( keep id )' id 3 4 1 2
    gives '( group ( by ( price ( floor $price ) ) ) ( sum $price ) ( up ( + $price 1 ) ) ) ( limit 2 )' price,sum_price,up 0,0.4,1 1,1.5,2
    gives '( pivot ( by ( n ( lower $name ) ) ) ( on ( m ( month $day ) ) ) ( sum $price ) )' n,1,2,3 ada,1.5,,9 bo,,2.25, cyril,,0.4,
    gives '( keep id name ) ( unique ( name ( lower $name ) ) ( duplicates twice.csv ) )' id,name 1,Ada 2,bo 3,Cyril
    holds twice.csv id,name 4,ada
    gives '( keep day price ) ( top 1 ( by ( m ( month $day ) ) ) ( order ( ascending ( * $price 2 ) ) ) )' \
        day,price,m 2026-01-31,1.50,1 2026-02-10,0.40,2 2026-03-01,9.00,3
    gives '( keep name ) ( window ( by ( ascending ( lower $name ) ) ) ( order ( descending name ) ) ( n ( row-number ) ) )' \
        name,n ada,1 Ada,2 bo,1 Cyril,1
    gives '( group ( qty ( sum $qty ) ) ( n ( count ) ) ( avg ( / $qty $n ) ) ( max $qty ) )' qty,n,avg,max_qty 9,4,2.25,6
    refuses 'a name and an expression' '( group ( by ( descending ( month $day ) ) ) )'
    refuses duplicates '( unique id ( duplicate twice.csv ) )'
}

@test "a carried value has the type of its field, and may meet other functions" {
    gives '( window ( order day ) ( most ( greatest $price ( carried most "" ) ) ) ( due ( add-time ( carried due ( date $day ) ) 1 months ) )
             ( left ( - ( carried left ( sum $qty ) ) ( coalesce ( next $id 2 ) 0 ) ) ) ( again ( + ( carried again 0 ) ( previous $left ) ) ) )
           ( keep most due left )' most,due,left 1.50,2026-02-28,6 2.25,2026-03-28,2 2.25,2026-04-28,2 9.00,2026-05-28,2
    gives '( window ( a ( carried b 1 ) ) ( b ( + ( carried a 0 ) $a ) ) ) ( keep a b )' a,b 1,1 1,2 2,3 3,5
    gives '( window ( n ( + ( carried n ( if ( = $id 1 ) 5 $name ) ) 1 ) ) ) ( keep n )' n 6 7 8 9
    refuses 'does not set*( previous $qty )' '( window ( b ( carried qty 0 ) ) )'
    refuses 'window function of its own carried value' '( window ( b ( + ( sum ( carried b 0 ) ) 1 ) ) )'
    refuses 'record 3*division by zero' '( window ( b ( + ( carried b 0 ) ( / 1 ( - $id 3 ) ) ) ) )'
}

@test "what a scan cannot place is refused, or rejected before it counts" {
    refuses 'first key is a time' '( window ( s ( rolling 3 days ( count ) ) ) )'
    refuses 'must be ascending' '( window ( order day.d ) ( s ( rolling 3 days ( count ) ) ) )'
    refuses 'count, sum, avg, min or max' '( window ( s ( running ( median $qty ) ) ) )'
    lines t,v 20260131,1 20260201, 20260203,4 ,9 >in.csv
    refuses 'order by t.t or t.n' '( window ( order t ) ( v ( interpolate $v ) ) )'
    gives '( window ( order t.t ) ( v ( interpolate $v ) ) ( s ( rolling 2 days ( sum $v ) ) ) ) ( keep v s )' v,s 9, 1,1 2,3 4,4
    lines v 1 x 2 >in.csv
    refuses "'x'" '( window ( m ( running ( max $v ) ) ) )'
    dfile_flow --rejects bad.csv -i in.csv '( window ( s ( rolling 2 ( sum $v ) ) ) )' 2>/dev/null | prints v,s 1,1 2,3
}

@test "a long reach spills, and is still right" {
    { echo v && seq 150000 -1 1; } >in.csv
    dfile_flow --stats -i in.csv '( window ( s ( rolling 100000 ( sum $v ) ) ) ( m ( rolling 100000 ( max $v ) ) )
        ( low ( running ( min $v ) ) ) ( p ( previous $v 100000 ) ) ( n ( next $v 10 ) ) ( z ( rolling 140000 ( max ( if ( = $v 20000 ) 140000 $v ) ) ) ) )
        ( check ( and ( = $m ( least 150000 ( + $v 99999 ) ) ) ( = $s ( / ( * ( + $v $m ) ( - ( + $m 1 ) $v ) ) 2 ) ) ( = $low $v )
            ( = $p ( if ( <= $v 50000 ) ( + $v 100000 ) ) ) ( = $n ( if ( > $v 10 ) ( - $v 10 ) ) ) ( = $z ( least 150000 ( + $v 139999 ) ) ) ) )
        ( group ( count ) )' 2>stats | prints count 150000
    grep -q 'behind.*spilled' stats
    no_temporary_files
}

@test "an endless series is refused at once, and a limit stops a long one" {
    refuses 'flow:1:16:*never end' '( series i 1 2 0 )'
    refuses 'record 3*never end' '( series i 1 2 ( - $id 3 ) )'
    refuses 'record 2*has no end*coalesce' '( series i 1 $qty )'
    refuses 'limit of 1000000000' '( series i 1 99999999999999 )'
    refuses 'needs a step and a unit' '( series t "2026-01-01 10:00" $day )'
    timeout 20 dfile_flow -i in.csv '( series i 1 999999999 ) ( where ( > $i 70000 ) ) ( keep i ) ( limit 2 )' | prints i 70001 70002
    gives '( series i 1 ( coalesce $qty 0 ) ) ( group ( by id ) ( max $i ) )' id,max_i 1,2 3,6 4,1
    gives '( limit 1 ) ( series d $day 2026-03-31 1 months ) ( keep d )' d 2026-01-31 2026-02-28 2026-03-31
    dfile_flow -i in.csv:zone=Europe/Oslo '( limit 1 ) ( series d ( add-time $day 57 days ) 2026-10-25 210 ) ( series h $d $d 1 hours )
        ( group ( by d ) ( count ) )' | prints d,count 2026-03-29,23 2026-10-25,25
}

@test "explode loses no element and no key, and records puts them back" {
    lines '{"id":1,"l":[{"a":1.50,"b":{"c":"x\"y"}},7]}' '{"id":2,"l":[]}' '{"id":3,"l":[{"b":null,"d":[1]}]}' >in.jsonl
    dfile_flow -i in.jsonl -o -:csv '( explode l )' | prints id,l,l.a,l.b.c,l.d '1,,1.50,"x""y",' 1,7,,, 2,,,, '3,,,,[1]'
    dfile_flow -i in.jsonl -o -:jsonl '( explode l ) ( group ( by id ) ( l ( records l.a ) ) ) ( limit 1 ) ( group ( records id l ) )' |
        prints '{"records":[{"id":1,"l":[{"l.a":1.50},{"l.a":null}]}]}'
    dfile_flow -i in.jsonl -o -:csv '( where ( = $id 3 ) ) ( explode l ( fields d e ) )' | prints id,l.d,l.e '3,[1],'
    lines '{"l":[{"a":"7"},{"a":true},{"a":""},{"a":null},{"a":1}]}' >kinds.jsonl
    dfile_flow -i kinds.jsonl -o -:jsonl '( explode l ) ( window ( p ( previous $l.a 2 ) ) ) ( group ( records l.a p ) )' |
        prints '{"records":[{"l.a":"7","p":null},{"l.a":true,"p":null},{"l.a":"","p":"7"},{"l.a":null,"p":true},{"l.a":1,"p":""}]}'
    fails 'no object, so it would be lost' dfile_flow -i in.jsonl -o out.csv '( explode l ( fields a ) )'
    refuses 'record 1*not a JSON array*( explode tags ";" )' '( explode tags )'
    lines id,l '1,"[1,2"' '2,[3]' >in.csv
    dfile_flow --rejects bad.csv -i in.csv '( explode l )' 2>/dev/null | prints id,l 2,3
    lines id,l '1,"[{""a"":1,""a"":2}]"' >in.csv
    refuses "key 'a' twice" '( explode l )'
}

@test "the present is fixed for a run, and --now sets it" {
    dfile_flow --now '2026-02-28 23:30' -i in.csv '( where ( between $day ( add-time ( today ) -3 weeks ) ( now ) ) )
        ( compute ( t ( today ) ) ( n ( now ) ) ) ( keep id t n )' | prints id,t,n '3,2026-02-28,2026-02-28 23:30:00'
    before=$(date +%s)
    now=$(TZ=Asia/Tokyo dfile_flow -i in.csv '( group ( by ( n ( now ) ) ) )' | tail -n +2)
    [[ $now == *+09:00 ]]
    (($(date -d "$now" +%s) >= before && $(date -d "$now" +%s) <= $(date +%s)))
    misused '--now takes a time' dfile_flow --now soon -i in.csv '( limit 1 )'
}

@test "a power is exact until it is rounded, and one past the limits is refused" {
    gives '( limit 1 ) ( compute ( p ( round ( / ( * 200000 ( / 0.0575 12 ) ) ( - 1 ( power ( + 1 ( / 0.0575 12 ) ) -360 ) ) ) 2 ) ) )
           ( keep p )' p 1167.15
    refuses 'limit of 2400 digits' '( compute ( p ( power 1.001 999999999 ) ) )'
    refuses 'overflows' '( compute ( p ( power 10 38 ) ) )'
    refuses 'division by zero' '( compute ( p ( power ( - $id 1 ) -1 ) ) )'
    refuses 'no square root' '( compute ( p ( sqrt ( - $id ) ) ) )'
}

@test "a filter passes a series, and a window whose key it tests" {
    steps='( series i 1 2 ) ( window ( by city ) ( order day ) ( c ( + ( carried c 0 ) ( rolling 2 ( sum $price ) ) ) ) )'
    dfile_flow --explain -i in.csv "$steps"'( where ( = $city Oslo ) )' | grep -q 'moved ahead of the series'
    gives "$steps"'( where ( and ( = $city Oslo ) ( = $tags b ) ) ) ( keep c )' c 6.4 7.2
    gives '( window ( by city ) ( n ( next $id 2 ) ) ( s ( sum $id ) ) ) ( where ( = $city Oslo ) ) ( keep s )' s 4 4
}

@test "definitions and --why reach into these forms" {
    gives '( define ( twice x ) ( * $x 2 ) ) ( define n 2 ) ( series i ( n ) ( n ) )
           ( window ( by ( k ( twice $i ) ) ) ( order ( descending ( twice $id ) ) )
               ( r ( rolling ( n ) ( sum ( twice $id ) ) ) ) ( c ( twice ( carried c ( n ) ) ) ) )
           ( top 1 ( order ( ascending ( twice $id ) ) ) )
           ( group ( by ( z ( twice $k ) ) ) ( sum ( twice $r ) ) ( records ( twice ( twice $c ) ) r ) )' \
        z,sum_r,records '8,12,"[{""twice"":64,""r"":6}]"'
    dfile_flow -i in.csv --why '( and ( = $m 2 ) ( = $city Oslo ) )' '( explode tags ";" ) ( unique ( ascending ( + $id 0 ) ) )
        ( series i 1 1 ) ( window ( order day ) ( c ( + ( carried c 0 ) $price ) ) )
        ( group ( by ( m ( month $day ) ) ( descending city ) ) ( sum $c ) )' |
        prints 'm=2, city=Oslo, sum_c=4.15' '  from 1 record of the group on line 3' '    in.csv record 3' \
            '      i = 1, from ( series i 1 1 )' '      ( carried c 0 ) is 3.75' '      c = ( + 3.75 0.40 ) = 4.15' \
            '  sum_c = 4.15, from ( sum $c )'
    fails 'fields KEY...' dfile_flow -i in.csv --why '( = $l.id 2 )' '( group ( l ( records id ) ) ) ( explode l )'
    dfile_flow -i in.csv --why '( = $l.id 2 )' '( group ( l ( records id ) ) ) ( explode l ( fields id ) )' | grep -q 'in.csv record 4'
}
