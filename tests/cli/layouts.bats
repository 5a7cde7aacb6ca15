#!/usr/bin/env bats
# Typed layouts: types, rules and record selection.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # $fields are the filter's; bats sets stderr; each test has its own variables
load common

# layout CLAUSES: makes the file l.
layout() {
    echo "( layout $1 )" >l
}

# reads CLAUSES VALUE STANDARD [OPTIONS]: a field with those clauses reads so.
reads() {
    layout "( field k ) ( field v $1 )"
    lines k,v "1,\"$2\"" >in.csv
    dcat -o - "in.csv:layout=l,${4-}" >out
    holds out k,v "1,$3"
}

# writes CLAUSES VALUE WRITTEN [OPTIONS]
writes() {
    layout "( field k ) ( field v $1 )"
    lines k,v "1,\"$2\"" >in.csv
    dcat -o "out.psv:layout=l,${4-}" in.csv
    holds out.psv 'k|v' "1|$3"
}

@test "typed values are read into their standard spelling" {
    reads '( integer )' ' +007 ' 7
    reads '( integer )' -0 0
    reads '( integer )' 5.00 5
    reads '( integer )' 1e3 1000
    reads '( integer )' '' ''
    reads '( integer )' 12345678901234567890123456789012345678{,}
    reads '( decimal 2 )' 12.5 12.50
    reads '( decimal 2 )' -.5 -0.50
    reads '( decimal 2 )' -0.00 0.00
    reads '( decimal 2 )' 1.2300 1.23
    reads '( decimal 2 )' 2,50 2.50 decimal-comma
    reads '( decimal 2 )' '(1,234.5)' -1234.50 accounting
    reads '( decimal 2 )' '  ' ''
    reads '( text )' ' 007' ' 007'
    reads '( date )' 20240229 2024-02-29
    reads '( date "%d/%m/%Y" )' 09/03/2026 2026-03-09
    reads '( date "%d %b %Y" )' '9 Mar 2026' 2026-03-09
    reads '( time )' 2026-03-09T14:05:00.250+01:00 '2026-03-09 13:05:00.25'
    reads '( time )' 2026-03-09 '2026-03-09 00:00:00'
    reads '( time "%d.%m.%Y %H:%M" )' '09.03.2026 14:05' '2026-03-09 14:05:00'
    reads '( integer ) ( values 1 02 )' 2 2
    reads '( values TN IL )' '' ''
}

@test "a bad value names its file, record and field, whether or not the field is used" {
    while IFS='|' read -r clauses value message; do
        layout "( field k ) ( field v $clauses )"
        lines k,v "1,$value" >in.csv
        fails "in.csv: record 1 (line 2): field v: $message" dcat -f k -o out.csv in.csv:layout=l
        [[ ! -e out.csv ]]
    done <<'EOF'
( integer )|1.5|'1.5' is not an integer
( integer )|12x|'12x' is not a number
( integer )|-|'-' is not a number
( integer )|123456789012345678901234567890123456789|*overflows
( decimal 2 )|1.234|'1.234' has more than 2 decimal places
( decimal 2 )|1/23|'1/23' is not a number
( decimal 2 )|1.2.34|'1.2.34' is not a number
( date )|2026-02-29|*impossible date
( date )|01/02/2026|*dates=dmy
( date )|01_02_2026|*give its format in the layout
( date )|2026-13-01|*impossible date
( date )|2026-03-00|*impossible date
( date )|2026-03-09 10:00:00|*has a time of day
( date "%d/%m/%Y" )|31/04/2026|'31/04/2026'
( date "%d/%m/%Y" )|2026-03-09|'2026-03-09'
( time )|2026-03-09 24:00:00|*impossible time
( time )|2026-03-09 23:60:00|*impossible time
( required )||the value is empty
( integer ) ( required )| |the value is empty
( values TN IL )|tn|'tn' is not among the values*'IL' 'TN'
EOF
}

@test "writing uses each field's own spelling, and never rounds" {
    writes '( decimal 2 )' 7 7.00
    writes '( decimal 2 )' -7.5 -7,50 decimal-comma
    writes '( integer )' 007.0 7
    writes '( date "%d/%m/%Y" )' 2026-03-09 09/03/2026
    writes '( date "%d/%m/%Y" )' 09/03/2026 09/03/2026
    writes '( time "%Y%m%d%H%M" )' '2026-03-09 14:05:00' 202603091405
    writes '( select D )' '' D
    while IFS='|' read -r clauses value message; do
        layout "( field k ) ( field v $clauses )"
        lines k,v "1,$value" >in.csv
        fails "in.csv: record 1*field v: cannot be written to no.csv: $message" \
            dcat -o no.csv:layout=l in.csv
        [[ ! -e no.csv ]]
    done <<'EOF'
( decimal 2 )|1.005|*more than 2 decimal places; round it
( integer )|x|'x' is not a number
( date )|soon|'soon' is not a date
( required )||the value is empty
( values a )|b|'b' is not among
( select a )|b|'b' is not among
EOF
}

@test "filters see standard spellings, on the way in and on the way out" {
    layout '( field sold ( date "%d/%m/%Y" ) ) ( field n ( decimal 1 ) )'
    lines 'sold|n' '02/01/2026|2,5' '31/12/2025|10' '01/02/2026|1' >in.psv
    dfile_sort -k sold -i in.psv:layout=l,decimal-comma -o - >out
    holds out sold,n 2025-12-31,10.0 2026-01-02,2.5 2026-02-01,1.0
    quietly dcat -f n -x '( where ( < $sold 2026-01-01 ) )' in.psv:layout=l,decimal-comma
    [[ $output == 10,0 ]]
    dcat -z '( where ( and ( > $sold 2025-12-31 ) ( > $n 2.4 ) ) )' \
        -o out.psv:layout=l,decimal-comma in.psv:layout=l,decimal-comma
    holds out.psv 'sold|n' '02/01/2026|2,5'
}

@test "bad values are rejected in the file's order, as they stood" {
    layout '( field d ( date "%d/%m/%Y" ) ) ( field n ( integer ) )'
    lines n,d 01,09/03/2026 x,09/03/2026 short 4,99/03/2026 5,10/03/2026 >in.csv
    for size in 7 40 262144; do
        export DFILE_BLOCK_SIZE=$size
        run --separate-stderr dcat --stats --rejects bad -o - in.csv:layout=l
        [[ $output == $'d,n\n2026-03-09,1\n2026-03-10,5' && $stderr == *'read=5 filtered=0 rejected=3'* ]]
        cut -f 3 bad | diff - <(lines x,09/03/2026 short 4,99/03/2026)
        fails 'record 2 (line 3): field n' dcat -o out.csv in.csv:layout=l
    done
}

@test "one bad value is found among many good ones, wherever it stands" {
    layout '( field t ( time "%Y%m%d%H%M%S" ) ) ( field n ( decimal 2 ) ( required ) )'
    local place=0
    for bad in 20261301000000,1.00 20260431000000,1.00 20260101240000,1.00 2026010100000,1.00 2026010100000x,1.00 \
        '20260101000000,' 20260101000000,1.001 20260101000000,1x.00 20260101000000,1234567890123.00xyz12.00; do
        place=$((place + 13))
        awk -v place=$place -v bad="$bad" 'BEGIN { print "t,n"
            for (i = 1; i <= 200; i++) print i == place ? bad : "20260430235959," i ".25" }' >in.csv
        fails "record $place " dfile_flow -i in.csv:layout=l '( group ( n ( count ) ) )'
    done
}

@test "select passes over other kinds of record, whatever their fields" {
    lines 'A,"x,y"' D,1,2.5 B,1,2,3,4 D,2,3 X,no,no '"D",3,1' >in.csv
    layout '( field kind ( select D E ) ) ( field id ( integer ) ) ( field n ( decimal 1 ) )'
    run --separate-stderr dcat --stats -o - in.csv:layout=l,no-header
    [[ $output == $'kind,id,n\nD,1,2.5\nD,2,3.0\nD,3,1.0' && $stderr == *'read=6 filtered=3 rejected=0'* ]]
    lines D,4 >>in.csv
    fails 'record 7: too few fields' dcat -o out.csv in.csv:layout=l,no-header

    lines 01,a 2,b,c x,d 1,e >in.csv
    layout '( field kind ( integer ) ( select 1 ) ) ( field v )'
    quietly dcat in.csv:layout=l,no-header
    [[ $output == $'1|a\n1|e' ]]
}

@test "a layout's mistakes are named with their place" {
    lines a 1 >in.csv
    while IFS='|' read -r clauses message; do
        layout "$clauses"
        fails "l:1:*$message" dcat in.csv:layout=l
    done <<'EOF'
|lacks ( field
( field a ( intger ) )|unknown clause 'intger'*integer
( field a ( integer ) ( date ) )|cannot have both integer and date
( field a ( decimal 39 ) )|39
( field a ( date "%d/%m" ) )|year
( field a ( date "%Y-%m-%d %T" ) )|give the type time
( field a ( integer ) ( values x ) )|'x' is not a number
( field a ) ( field A )|named twice
( field a ( count ) )|for a field of a header or a trailer
( field a ) ( trailer ( field t ( sum b ) ) )|unknown field 'b'
( field a ( date ) ) ( trailer ( field t ( sum a ) ) )|is not a number
( field a ) ( header ( field t ( select H ) ) )|select is for data
( field a ( picture "9(3)" ) ( integer ) )|give no other
EOF
}

@test "a layout file is typed only if it starts with ( layout" {
    printf '\xef\xbb\xbf; note\r\n\r\n(\r\n  LAYOUT(field v(integer)))\r\n' >l
    lines v 01 >in.csv
    quietly dcat in.csv:layout=l
    [[ $output == 1 ]]
    lines '(v)' layout >names
    lines 'layout,(v)' 1,02 >in.csv
    quietly dcat in.csv:layout=names
    [[ $output == '02|1' ]]
}

@test "decimal marks: a typed field is converted, and an untyped one is copied" {
    lines id,a 1,1.5 2,1.5 >left.csv
    lines 'id|b|name' '1|2,5|x,y' '2|3,5|x' >right.psv
    quietly dfile_flow -i left.csv '( join right.psv:decimal-comma ( on id ) ( fields b ) )'
    [[ $output == $'id,a,b\n1,1.5,"2,5"\n2,1.5,"3,5"' ]]
    quietly dfile_flow -i left.csv '( join right.psv:decimal-comma ( on id ) ( fields name ) )'
    quietly dcat -o - right.psv:decimal-comma
    layout '( field id ) ( field b ( decimal 1 ) )'
    quietly dfile_flow -i left.csv '( join right.psv:decimal-comma,layout=l ( on id ) ( fields b ) )'
    [[ $output == $'id,a,b\n1,1.5,2.5\n2,1.5,3.5' ]]
    quietly dfile_flow -i right.psv:decimal-comma -o -:psv,decimal-comma '( keep b ) ( compute ( c ( / $b 2 ) ) )'
    [[ $output == $'b|c\n2,5|1,25\n3,5|1,75' ]]
}

@test "random typed values agree with Python, there and back" {
    layout '( field i ( integer ) ) ( field d ( decimal 3 ) ) ( field day ( date "%d.%m.%Y" ) )
            ( field at ( time ) )'
    python3 - <<'EOF'
import datetime, decimal, random
random.seed(5)
decimal.getcontext().prec = 50
with open("in.psv", "w") as given, open("standard", "w") as standard, open("own", "w") as own:
    for file in given, own:
        print("i|d|day|at", file=file)
    for _ in range(3000):
        i = random.randint(-1, 1) * random.randrange(10 ** random.randint(1, 30))
        d = decimal.Decimal(random.randint(-9, 9) * random.randrange(10 ** random.randint(1, 20)))
        d = d.scaleb(-random.randint(0, 3))
        at = datetime.datetime(1000, 1, 1) + datetime.timedelta(seconds=random.randrange(10**11))
        spelt = random.choice(["{}", "{:+}", "{:025}"]).format(i)
        print(spelt, f"{d:f}", f"{at:%d.%m.%Y}", at.isoformat(random.choice("T ")), sep="|", file=given)
        print(i, f"{d:.3f}", at.date(), at, sep="|", file=standard)
        print(i, f"{d:.3f}", f"{at:%d.%m.%Y}", at, sep="|", file=own)
EOF
    for size in 300 262144; do
        export DFILE_BLOCK_SIZE=$size
        dcat --threads 3 in.psv:layout=l | cmp - standard
        dcat --threads 3 -o out.psv:layout=l in.psv:layout=l
        cmp out.psv own
    done
}

@test "the examples in dfile_layout(5) print what they show" {
    load pages
    skip_if_musl "it lacks the code page IBM037"
    check_example "$ROOT/man/dfile_layout.5"
}
