#!/usr/bin/env bats
# shellcheck disable=SC2016 # $fields are the expression's
load common
load pages

# gives EXPRESSION VALUE...: its values for the records of ${INPUT:-t.csv}.
gives() {
    quietly dfile_flow -i "${INPUT:-t.csv}" "( compute ( r $1 ) ( z . ) ) ( keep r z )"
    echo "$1 gave: $output"
    [[ $output == "$(lines r,z; printf '%s,.\n' "${@:2}")" ]]
}

# refuses EXPRESSION PATTERN
refuses() {
    fails "$2" dfile_flow -i t.csv -o out.csv "( compute ( r $1 ) )"
    [[ ! -e out.csv ]]
}

@test "the page's examples" {
    check_example "$ROOT/man/dfile_expression.5"
}

@test "arithmetic and rounding agree with Python's fractions" {
    python3 "$BATS_TEST_DIRNAME/expressions.py" arithmetic 1 "$(seeds 150)"
}

@test "times, zones and text agree with Python" {
    python3 "$BATS_TEST_DIRNAME/expressions.py" times 1 "$(seeds 500)"
    TZ=Asia/Tokyo python3 "$BATS_TEST_DIRNAME/expressions.py" zones 1 3
    python3 "$BATS_TEST_DIRNAME/expressions.py" text 1 "$(seeds 500)"
}

@test "a long or of comparisons agrees with Python" {
    python3 "$BATS_TEST_DIRNAME/expressions.py" decisions 1 "$(repeats 2 8)"
}

@test "a call that is constant, or repeated, gives what it would give each time" {
    python3 "$BATS_TEST_DIRNAME/rewrites.py" 1 "$(repeats 120 5000)"
    lines a,d 1,1998-09-02 '2,1998-09-02 23:00:00' 3,1998-09-03 >t.csv
    gives '( if ( <= $d ( add-time 1998-12-01 -90 days ) ) yes no )' yes yes no
    gives '( if ( > $a 5 ) ( / 1 0 ) ( * ( / 1 3 ) 3 $a ) )' 1 2 3
    gives '( if ( = ( + 1 1 ) 2 ) ( round ( / 3 2 ) 2 ) )' 1.50 1.50 1.50
    refuses '( if ( > $a 2 ) ( / 1 0 ) )' 'record 3*division by zero'
}

@test "numbers print as their functions say" {
    lines a,b,p 1.50,3,0 -2.005,7,2 ,1,1 >t.csv
    gives '$a' 1.50 -2.005 ''
    gives '( + $a 0.50 )' 2 -1.505 ''
    gives 01.50 1.5 1.5 1.5
    gives '( round $a $p )' 2 -2.01 ''
    gives '( round ( / $a 1000 ) 2 )' 0.00 0.00 ''
    gives '( if ( > $a 0 ) ( round $a 3 ) 0 )' 1.500 0 0
    gives '( greatest ( round $a 2 ) 0 )' 1.50 0 0
    gives '( if ( > $b 3 ) ( / 1 $b ) 0.00000000000000001 )' 0.00000000000000001 0.142857142857143 0.00000000000000001
    gives '( * 3 ( if ( > $b 0 ) ( / 1 3 ) 0 ) )' 1 1 1
    gives '( coalesce $a 0.00 )' 1.50 -2.005 0.00
    gives '( format ( / $a $b ) %.20f )' 0.50000000000000000000 -0.28642857142857142857 ''
    gives '( format ( / $a $b ) %.3e )' 5.000e-01 -2.864e-01 ''
    gives '( if ( in ( * $a 2 ) ( 3.0 07 ) ) yes no )' yes no no
    gives '( if ( in ( abs $a ) ( 1.500 "" ) ) yes no )' yes no yes
    gives '( if ( = ( abs $a ) "" ) yes no )' no no yes
    gives '( if ( between ( / $b 3 ) 1 $b ) yes no )' yes yes no
    gives "( / ( * $(printf '( / $b 1000003 ) %.0s' {1..90}) 1 ) $(printf '( / $b 1000003 ) %.0s' {1..90}) )" 1 1 1
}

@test "each field has its own decimal mark, and dates their own order" {
    lines 'a;b;d' '1,5;10;31/12/2025' ';9,25;02/01/2026' >t.csv
    INPUT=t.csv:decimal-comma gives '( + ( coalesce $a 0.5 ) ( trim $b ) )' 11.5 9.75
    INPUT=t.csv:decimal-comma gives '( number ( text ( coalesce $a 0.5 ) ) )' 1.5 0.5
    INPUT=t.csv:decimal-comma gives '( number ( least $a $b ) )' 1.5 9.25
    gives '( if ( < ( parse-time $d %d/%m/%Y ) 20260101 ) old new )' old new
    gives '( time-between "2026-03-09 12:00:00.5+01:00" 2026-03-09T12:00:00Z seconds )' 3599 3599
    gives '( convert-time 2026-07-01T12:00:00-04:00 Asia/Tokyo UTC )' '2026-07-01 16:00:00' '2026-07-01 16:00:00'
    gives '( substitute baac a* - )' -b-c- -b-c-
}

@test "only the chosen branch can fail, and the first bad record is blamed" {
    lines k,n,m a,4,x b,x,2 c,0,9 >t.csv
    gives '( if ( is-number $n ) ( + $n 1 ) ( + $m 1 ) )' 5 3 1
    gives '( case ( ( = $k b ) none ) ( ( != $k c ) ( / 8 $n ) ) )' 2 none ''
    gives '( coalesce $k ( / 1 0 ) )' a b c
    gives '( if ( and ( = $k a ) ( > ( / 1 $n ) 0 ) ) 1 0 )' 1 0 0
    gives '( if ( or ( != $k a ) ( > ( / 1 $n ) 1 ) ) 1 0 )' 0 1 1
    refuses '( + $n $m )' "t.csv: record 1 (line 2): field m: 'x' is not a number"
    refuses '( + ( if ( = $k a ) $n 0 ) $n )' "record 2 *field n: 'x'"
    refuses '( if ( != $k b ) ( mod 1 $n ) )' 'record 3 *field n: division by zero'
    refuses '( least $n $m )' "record 1 *'x' is not a number*compared with '4', and ( text X )"
    refuses '( year $k )' "record 1 *field k: 'a' is not a date"
    refuses '( convert-time 20260101 $k UTC )' "record 1 *field k: unknown time zone 'a'"
    refuses '( substring $k ( / $n 8 ) )' "record 1 *field n: '0.5' is not a whole number"
    refuses '( add-time 9999-12-31 $n days )' 'record 1 *outside the years'

    quietly dcat --rejects r -f k -x '( where ( > ( + $n $m ) 0 ) )' t.csv
    [[ $output == c ]]
    cut -f 3 r | prints a,4,x b,x,2
}

@test "mistakes are found before any data is read" {
    lines a,d >t.csv
    refuses '( rond $a )' "1:17: *unknown function 'rond'; did you mean round"
    refuses '( round )' 'expected ( round X \[PLACES \[MODE\]\] )'
    refuses '( round $a 2 nearest )' "unknown mode 'nearest'"
    refuses '( round $a 2.5 )' 'expected a whole number'
    refuses '( round $a 39 )' 'from -38 to 38'
    refuses '( + b 1 )' "'b' is not a number"
    refuses '( + ( date $d ) 1 )' 'a date or time is not a number'
    refuses '( > $a 1 )' 'expected a value, not a condition'
    refuses '( if $a 1 )' 'expected a condition'
    refuses '( case ( else 1 ) ( ( empty $a ) 2 ) )' 'must be the last'
    refuses '( format $a %d )' 'must have one conversion'
    refuses '( substring $a 0 )' 'counting starts at 1'
    refuses '( pad-left $a 5 ab )' 'one character'
    refuses '( extract $a "(x)" 2 )' 'from 0 to 1'
    refuses '( substitute $a x "\1" )' 'no such group'
    refuses '( year 2026-02-30 )' 'impossible date'
    refuses '( parse-time $d DD/MM/YYYY )' 'gives no year'
    refuses '( add-time $d 1 moons )' "unknown unit 'moons'"
    refuses '( convert-time $d UTC Europe/Olso )' "unknown time zone 'Europe/Olso'"
    refuses '( convert-time $d UTC Europe )' 'unknown time zone'
}

@test "records know their places, in any batch" {
    { echo n; seq 100000; } | tee t.csv >u.csv
    quietly dcat --threads 3 -x '( where ( != $n ( record-number ) ) )' t.csv u.csv
    [[ -z $output ]]
    quietly dcat -x '( where ( and ( = ( source-file ) u.csv ) ( > ( record-number ) 99999 ) ) )' t.csv u.csv
    [[ $output == 100000 ]]
}
