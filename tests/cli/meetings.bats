#!/usr/bin/env bats
# Where two features meet: spellings through stacks and joins, rejects through windows, and the like.
# shellcheck disable=SC2016 # $fields are the flow's
load common

@test "a pattern that matches the run's own output among other files is refused" {
    lines k 1 >a.csv
    lines k 2 >b.csv
    quietly dcat -o all.csv '*.csv'
    fails 'matches all.csv' dcat -o all.csv '*.csv'
    holds all.csv k 1 2
    fails 'matches all.csv' dfile_sort -k k -i '*.csv' -o ./all.csv
    fails 'matches all.csv' dfile_flow '( read *.csv ) ( write all.csv ( append ) )'
    quietly dcat -o all.csv all.csv '?.csv'
    quietly dcat -o all.csv 'al*.csv'

    quietly dfile_partition -f k -v -i '?.csv' -o 'p/%p.csv'
    quietly dfile_partition -f k -v -i 'p/*.csv' -o 'p/%p.csv'
    cp a.csv p/new.csv
    fails 'matches p/1.csv' dfile_partition -f k -v -i 'p/*.csv' -o 'p/%p.csv'
}

@test "dfile_diff refuses a field that one side lacks, or compares it as empty" {
    lines k,v 1,a >narrow.csv
    lines k,V,w 1,a,b >wide.csv
    fails "narrow.csv lacks the field 'w'*fill-empty" dfile_diff -k k -i narrow.csv -j wide.csv -c c.csv
    fails "narrow.csv lacks the field 'w'" dfile_diff -k k -j narrow.csv -i wide.csv -n n.csv
    quietly dfile_diff -k k -i narrow.csv:fill-empty -j wide.csv -l l.csv
    quietly dfile_diff -k k -j narrow.csv:fill-empty -i wide.csv -l m.csv
    dcat -f field_name,original_value,subsequent_value l.csv m.csv | prints 'w||b' 'w|b|'
    quietly dfile_diff -k k -i narrow.csv -j wide.csv -a a.csv -b b.csv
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

@test "numbers and dates that meet in another spelling are read rightly, or refused" {
    lines 'k;v' 'a;1,234' >comma.csv
    lines k,v 'a,"1,234"' >money.csv
    lines k,v a,1.5 >point.csv
    local comma=comma.csv:decimal-comma money=money.csv:accounting sum='( group ( s ( sum $v ) ) )'
    dfile_flow --strict -i point.csv -i $money "$sum" | prints s 1235.5
    local doubt="'1,234' can be read in two ways*differ in their options*( number X )"
    fails "$doubt" dfile_flow -i $money -i $comma "$sum"
    fails "$doubt" dfile_flow -i $money "( join $comma ( on k ) ( fields ( w v ) ) ) ( unpivot name v v w ) $sum"
    dfile_flow "( stream a ( read $money ) ( compute ( v ( number \$v ) ) ) )
        ( stream b ( read $comma ) ( compute ( v ( number \$v ) ) ) ) ( stream c ( from a b ) $sum )" | prints s 1235.234
    quietly dfile_flow -i $money -i $comma '( keep k )'

    echo '( layout ( field d ( date "%d/%m/%Y" ) ) )' >day.layout
    lines d 31/12/2025 >day.csv
    local day=day.csv:layout=day.layout
    for spelling in 20251231 31/12/2025; do
        lines d,v "$spelling,1" >other.csv
        dfile_flow -i other.csv "( join $day ( as-of d d ) ( semi ) )" | prints d,v "$spelling,1"
    done
    lines d,v 2025-12-31,1 >other.csv
    dfile_flow --strict -i $day '( join other.csv ( on d ) )' | prints d,v 2025-12-31,1
    for condition in '( = $d 31/12/2025 )' '( in $d ( "31/12/2025" ) )' '( < $d 01/01/2026 )'; do
        dcat -x "( where $condition )" $day | prints 2025-12-31
    done
    fails 'can be read in two ways' dcat -x '( where ( > $d 01/02/2026 ) )' $day
}

@test "a variable in a dfile's name is filled in only once" {
    lines k 1 >in.csv
    export OUTER='${INNER}' INNER=in
    for flow in '( read ${OUTER}.csv )' '( limit 0 ) ( write ${OUTER}.csv )' '( divert ( = $k 2 ) ${OUTER}.csv )'; do
        fails 'a variable is data' dfile_flow "$flow" <in.csv
    done
    holds in.csv k 1
}

@test "a newcomer's slips are named" {
    lines k,v a,10 a,9 >in.csv
    fails 'double quotes' dcat -x "( where ( = \$k 'a' ) )" in.csv
    quietly dcat -x "( where ( or ( = \$k 'a ) ( = \$k ' ) ( = \$k \"'a'\" ) ) )" in.csv
    fails 'written ( outer )' dfile_flow -i in.csv '( join in.csv ( on k v ) ( left ) )'
}

@test "a late key of JSON is not lost on records that are compared whole" {
    { printf '{"a":1}\n%.0s' {1..1000} && echo '{"a":1,"late":1}'; } >in.jsonl
    fails "key 'late'" dfile_flow -i in.jsonl -o out.csv '( unique ) ( group ( n ( count ) ) )'
    dfile_flow -i in.jsonl '( unique a ) ( group ( n ( count ) ) )' | prints n 1
}
