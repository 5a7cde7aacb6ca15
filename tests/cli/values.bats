#!/usr/bin/env bats
# A value has one meaning: dfile_values(7). tests/long/values.bats runs many more seeds.
# shellcheck disable=SC2016,SC2154 # $fields are the flow's; bats sets stderr
load common
load pages

# gives STEPS LINE...: those are the records that the flow makes of ${INPUT:-in.csv}.
gives() {
    quietly dfile_flow -i "${INPUT:-in.csv}" "$1"
    echo "$1 gave: $output"
    [[ $(tail -n +2 <<<"$output") == "$(lines "${@:2}")" ]]
}

# refuses STEPS PATTERN: and nothing is published.
refuses() {
    fails "$2" dfile_flow -i "${INPUT:-in.csv}" -o out.csv "$1"
    [[ ! -e out.csv ]]
}

SUM='( group ( s ( sum $v ) ) )'

@test "the page's examples" {
    check_example "$ROOT/man/dfile_values.7"
}

@test "a table in any spelling gives the clean file's answers, or a refusal whose option does" {
    python3 "$BATS_TEST_DIRNAME/values/spellings.py" 1 5
}

@test "an odd value gives the right answer or a refusal, wherever it stands" {
    python3 "$BATS_TEST_DIRNAME/values/positions.py" 1 6
}

@test "order and equality agree with Python's decimal and datetime" {
    python3 "$BATS_TEST_DIRNAME/values/order.py" 1 1
}

@test "ordinary data meets no error in a copy, a sort, a group or a join" {
    python3 "$BATS_TEST_DIRNAME/values/ordinary.py" 1 2
}

@test "numbers go by value, unless bytes are asked for" {
    lines v 9 100 10 >in.csv
    gives '( sort v )' 9 10 100
    gives '( top 1 ( order v.d ) )' 100
    gives '( window ( order v ) ( n ( rank ) ) )' 9,1 10,2 100,3
    gives '( sort v.a.a )' 10 100 9
    gives '( group ( by v ) )' 10 100 9
    gives "( where ( > \$v '10 ) )" 9 100
    dfile_sort -k v -i in.csv | prints v 10 100 9
    lines used,lim 9,10 >in.csv
    gives '( where ( > $used $lim ) )'
    gives '( where ( > ( text $used ) $lim ) )' 9,10
    lines v '"1,200.00"' 7 >in.csv
    gives '( where ( > $v 500 ) )' '"1,200.00"'
}

@test "text among numbers sorts last, and fails or is rejected where order decides" {
    lines k,v a,n/a b,2026-01-01 c,10 d, e,9 >in.csv
    gives '( sort v ) ( keep k )' d e c b a
    lines v n/a 900 9 >in.csv
    for steps in '( where ( > $v 500 ) )' '( top 1 ( order v.d ) )' '( sort v.d ) ( limit 1 )'; do
        refuses "$steps" "record 1*'n/a'*null="
        INPUT=in.csv:null=n/a gives "$steps" 900
        dfile_flow --rejects bad -i in.csv "$steps" | prints v 900
        cut -f 3 bad | prints n/a
    done
    refuses '( top 1 ( order v.d ) )' 'with .d.n for numbers, or with .d.a for bytes'
    gives '( top 1 ( order v.d.a ) )' n/a
}

@test "times are instants, and a date beside one is its whole day" {
    lines ts 2026-01-15T09:00:00 >in.csv
    lines since,price '2026-01-01 00:00:00,1' '2026-01-15 12:00:00,2' >tariff.csv
    gives '( join tariff.csv ( as-of ts since ) ) ( keep price )' 1
    lines ts 2026-01-15T23:30:00-05:00 2026-01-16T01:00:00Z >in.csv
    gives '( sort ts )' 2026-01-16T01:00:00Z 2026-01-15T23:30:00-05:00
    gives '( where ( > $ts 2026-01-16T02:00:00Z ) )' 2026-01-15T23:30:00-05:00
    gives '( where ( = $ts 2026-01-15 ) )' 2026-01-15T23:30:00-05:00
    lines ts '2026-01-31 10:00:00' 20260131235959 20260201000000 >in.csv
    gives '( where ( between $ts 2026-01-01 2026-01-31 ) )' '2026-01-31 10:00:00' 20260131235959
    lines ts 20260131235959 20260201000000 >in.csv
    gives '( where ( <= $ts 20260131 ) )' 20260131235959

    echo '( layout ( field day ( date ) ) )' >day.layout
    echo '( layout ( field since ( time ) ) ( field price ) )' >tariff.layout
    lines day 2026-01-15 >in.csv
    lines since,price '2026-01-01 00:00:00,1' '2026-01-15 00:00:00,2' >tariff.csv
    INPUT=in.csv:layout=day.layout gives '( join tariff.csv:layout=tariff.layout ( as-of day since ) ) ( keep price )' 2
}

@test "time functions keep the fraction and the offset, and refuse a format that cannot be meant" {
    lines t 2026-01-02T03:04:05.250+02:00 >in.csv
    gives '( compute ( t ( add-time $t 1 hours ) ) )' '2026-01-02 04:04:05.250+02:00'
    refuses '( compute ( t ( parse-time $t "%Y-%m-%d %H:%M %p" ) ) )' 'the format*%I'
    refuses '( compute ( t ( parse-time $t "%Y-%m-%d %I:%M" ) ) )' 'the format*%p'
    refuses '( compute ( t ( parse-time $t %Y-%M-%d ) ) )' 'the month is %m'
}

@test "empty equals only itself, and has no order beside a number or a time" {
    lines k,a,b,paid x,5,, >in.csv
    gives '( where ( < $paid 2026-01-01 ) )'
    gives '( where ( or ( < $b $a ) ( >= $b $a ) ( = $b 0 ) ) )'
    gives '( where ( != ( number $a ) $b ) )' x,5,,
    gives '( where ( and ( = $b $paid ) ( = ( number $b ) $paid ) ) )' x,5,,
}

@test "a number equals its other spellings, but a code only itself" {
    lines a,b 1.50,1.5 007,7 +7,7 0001E1,10 >in.csv
    gives '( where ( != $a $b ) )' 007,7 +7,7 0001E1,10
    gives '( where ( in $a ( 1.5 7 10 ) ) )' 1.50,1.5
    gives '( where ( = $a 7 ) )' 007,7 +7,7
    gives '( where ( = $a 000010 ) )'
    refuses '( where ( > $a 9 ) )' "'0001E1' is not a number; write ( number X )"
    gives '( where ( > ( number $a ) 9 ) )' 0001E1,10
}

@test "a join's keys are bytes, and one that would match in another spelling is an error" {
    lines id 012 >in.csv
    lines id,x 12,a >side.csv
    refuses '( join side.csv ( on id ) )' "'012'*'12'"
    gives '( join side.csv ( on id.n ) )' 012,a
    gives '( join side.csv ( on id.a.a ) )'
}

@test "the advice for a doubtful number works" {
    lines v '"1,200"' 3 >in.csv
    refuses "$SUM" "'1,200' can be read in two ways*accounting*decimal-comma"
    INPUT=in.csv:accounting gives "$SUM" 1203
    INPUT=in.csv:decimal-comma gives "$SUM" 4.2
    lines v 1.5 '"2,5"' >in.csv
    refuses "$SUM" "record 2*'2,5' has the decimal mark ',', but '1.5' in record 1"
    dfile_flow --rejects bad -i in.csv "$SUM" | prints s 1.5
    lines v '$1.5' '2 €' >in.csv
    refuses "$SUM" "record 2*another currency than '\$1.5' in record 1*replace"
    gives "( compute ( v ( replace ( replace \$v \"\$\" ' ) € ' ) ) ) $SUM" 3.5
    lines v,w '"1,200.5",3' x, >in.csv
    refuses '( where ( = $w 3 ) ) ( where ( > $v $w ) )' 'its field also holds text; write ( number X )'
    gives '( where ( = $w 3 ) ) ( where ( > ( number $v ) $w ) ) ( keep w )' 3
}

@test "the advice for a doubtful time works" {
    lines v 03/04/2026 04/03/2026 >in.csv
    refuses '( sort v )' "'03/04/2026' can be read in two ways*dates=dmy*dates=mdy"
    INPUT=in.csv:dates=dmy gives '( sort v )' 04/03/2026 03/04/2026
    INPUT=in.csv:dates=mdy gives '( sort v )' 03/04/2026 04/03/2026
    lines v 01/04/26 25/03/26 >in.csv
    refuses '( sort v )' 'two digits*parse-time*%d/%m/%y'
    gives '( compute ( v ( parse-time $v %d/%m/%y ) ) ) ( sort v )' 2026-03-25 2026-04-01
    lines v 46000.5 >in.csv
    refuses '( compute ( v ( date $v ) ) )' dates=excel
    INPUT=in.csv:dates=excel gives '( compute ( v ( date $v ) ) )' 2025-12-09
    refuses '( where ( > ( date $v ) 01/02/2026 ) )' 'write a date as 2026-03-09'
    lines v 2026-03-09 >in.csv
    refuses '( where ( >= $v 2026 ) )' "'2026-03-09' is not a number*( year X )"
    gives '( where ( >= ( year $v ) 2026 ) )' 2026-03-09

    lines v 20260102 20260101090000 >in.csv
    refuses '( sort v )' '.t for times, or with .n for numbers'
    gives '( sort v.t )' 20260101090000 20260102
    gives '( sort v.n )' 20260102 20260101090000

    lines v,w '2026-01-01 00:30:00,2025-12-31T23:45:00-00:10' '2025-12-31T23:45:00-00:10,' >in.csv
    refuses '( sort v )' 'zone=NAME'
    refuses '( where ( < $v $w ) )' 'zone=NAME'
    INPUT=in.csv:zone=Europe/Oslo gives '( sort v ) ( limit 1 ) ( where ( < $v $w ) ) ( keep v )' '2026-01-01 00:30:00'
    INPUT=in.csv:zone=UTC gives '( where ( < $v $w ) )'
    fails "unknown time zone 'Oslo'" dcat in.csv:zone=Oslo
    fails 'dmy, mdy or excel' dcat in.csv:dates=ymd
}

@test "files that disagree leave a doubt, though a filter hides it, and inputs that differ can be read apart" {
    lines k,v a,1.5 >1.csv
    lines k,v a,1.200 'b,"2,5"' >2.csv
    INPUT='?.csv' refuses "( where ( = \$k a ) ) $SUM" "'1.200' can be read in two ways, as '1.5'*'2,5'*disagree"
    lines v 25/03/2026 >1.csv
    lines v 03/04/2026 >2.csv
    INPUT='?.csv' refuses '( sort v )' "'03/04/2026' can be read in two ways"
    INPUT='?.csv:dates=dmy' gives '( sort v.d )' 03/04/2026 25/03/2026
    fails 'differ in their options*( add-time X 0 days )' dfile_flow -i 1.csv:dates=dmy -i 2.csv:dates=mdy '( sort v )'
    local apart='( compute ( v ( add-time $v 0 days ) ) )'
    dfile_flow "( stream a ( read 1.csv:dates=dmy ) $apart ) ( stream b ( read 2.csv:dates=mdy ) $apart )
        ( stream c ( from a b ) ( sort v ) )" | prints v 2026-03-04 2026-03-25

    lines v '2026-01-01 09:00:00' >1.csv
    lines v '2026-01-01 05:00:00' >2.csv
    fails 'differ in their zone=*convert-time' dfile_flow -i 1.csv:zone=Europe/Oslo -i 2.csv:zone=America/Lima '( sort v.d )'
    dfile_flow '( stream a ( read 1.csv:zone=Europe/Oslo ) ( compute ( v ( convert-time $v Europe/Oslo UTC ) ) ) )
        ( stream b ( read 2.csv:zone=America/Lima ) ( compute ( v ( convert-time $v America/Lima UTC ) ) ) )
        ( stream c ( from a b ) ( sort v.d ) )' | prints v '2026-01-01 10:00:00' '2026-01-01 08:00:00'
}

@test "a strict run takes only the plain spellings, and those that an option names" {
    export DFILE_STRICT=1
    lines v 1.200 ' +1e3' >in.csv
    gives "$SUM" 1001.2
    for case in '"1,234.50":accounting:1234.5' '(2.5):accounting:-2.5' '$3:accounting:3' '"2,5":decimal-comma:2.5' \
        '"1.234,5":decimal-comma,accounting:1234.5'; do
        IFS=: read -r value options sum <<<"$case"
        lines v "$value" >in.csv
        refuses "$SUM" "is not a number; give the dfile the*$options"
        INPUT=in.csv:$options gives "$SUM" "$sum"
    done
    for value in 25/03/2026 25-Mar-2026 2026/03/25; do
        lines v $value >in.csv
        refuses '( where ( > $v 2026-01-01 ) )' '--strict*dates=dmy'
        INPUT=in.csv:dates=dmy gives '( where ( > $v 2026-01-01 ) )' $value
    done
    lines v 25/03/2026 01/04/2026 >in.csv
    refuses '( sort v )' '--strict*dates=dmy'
    lines v '"1,234.50"' 900.00 >in.csv
    refuses '( sort v )' accounting
    refuses '( where ( = $v 1234.5 ) )' accounting
    lines v 'to be paid' '$5' 'by post' 25/03/2026 >in.csv
    gives '( sort v )' '$5' 25/03/2026 'by post' 'to be paid'
}

@test "concat and replace keep a field's decimal comma, unless they touch a mark" {
    lines 'k;v' 'a;€1.200' 'b;€2,5' >in.csv
    gives "( where ( = \$k a ) ) ( compute ( v ( concat \$v \"\" ) ) ) $SUM" 1200
    gives "( compute ( v ( concat - ( replace \$v € \"\" ) ) ) ) $SUM" -1202.5
    gives "( compute ( v ( replace ( replace \$v . \"\" ) \",\" . ) ) ) $SUM" 1202.5
    lines 'k;v' 'a;1.200 EUR' 'b;2,5 EUR' >in.csv
    refuses "( compute ( v ( replace \$v EUR \"\" ) ) ) $SUM" decimal-comma
    INPUT=in.csv:decimal-comma gives "( compute ( v ( replace \$v EUR \"\" ) ) ) $SUM" 1202.5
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

@test "a JSON number is never read by the decimal comma of a string" {
    lines '{"v":1.200,"w":1.200}' '{"v":"2,5","w":1}' >in.jsonl
    INPUT=in.jsonl refuses "$SUM" "'1.200' can be read in two ways"
    INPUT=in.jsonl:decimal-comma gives '( group ( s ( sum $w ) ) )' 2.2
    lines '{"v":"1.200"}' '{"v":"2,5"}' >in.jsonl
    INPUT=in.jsonl gives "$SUM" 1202.5
    lines '{"v":"1,200"}' >in.jsonl
    INPUT=in.jsonl refuses "$SUM" decimal-comma
    INPUT=in.jsonl:decimal-comma gives "$SUM" 1.2
    fails 'no decimal-comma to write' dcat -o out.jsonl:decimal-comma in.jsonl
}

@test "beside a constant, an ISO time that is nearly right is still refused" {
    local value
    for value in 2026-02-29 2026-04-31 2026-13-01 2026-00-10 2026-01-00 0000-01-01 2026-01-1: '2026-01-01 24:00:00' \
        2026-01-01T10:60:00 2026-01-01x10:00:00 2026-01-01T10:00:00Y; do
        lines v "$value" >in.csv
        refuses '( where ( > $v 2000-01-01 ) )' "'$value'"
    done
    lines v 2024-02-29 2024-02-28T23:59:59Z '2024-03-01 00:00:00' 2024-02-28 >in.csv
    gives '( where ( > $v 2024-02-28 ) )' 2024-02-29 '2024-03-01 00:00:00'
    gives '( where ( = $v "2024-02-28 23:59:59" ) )' 2024-02-28T23:59:59Z 2024-02-28
    gives '( where ( < $v "2024-02-28 23:59:59.5" ) )' 2024-02-28T23:59:59Z
}
