#!/usr/bin/env bats
# Aggregates, layouts, partitions, profiles and outputs give a value the meaning that a filter does.
# shellcheck disable=SC2016,SC2046 # $fields are the flow's, and values have no spaces
load common

# flow INPUT STEPS [OPTION...]
flow() {
    echo "( read \"$1\" ) $2 ( write \"${OUT:--}\" )" >job.flow
    dfile_flow -c job.flow "${@:3}"
}

# field VALUE...: makes in.csv, of a record number and the field v.
field() {
    { echo 'n;v'; paste -d';' <(seq $#) <(lines "$@"); } >in.csv
}

typed() {
    echo "( layout ( field n ) ( field v ( $1 ) ) )" >"${2:-in}.layout"
}

values() {
    dcat -f v -o -:jsonl "$@" | sed 's/^{"v":"\{0,1\}//; s/"\{0,1\}}$//' | paste -sd'|'
}

# extremes [OPTIONS]: the least and the greatest of in.csv.
extremes() {
    OUT=-:jsonl flow "in.csv${1:+:$1}" '( group ( a ( min $v ) ) ( b ( max $v ) ) )' "${@:2}" |
        sed 's/^{"a":"//; s/","b":"/|/; s/"}$//'
}

@test "min and max go by value, and keep the first winner's spelling" {
    field 1,200.00 9 '(12.50)' 1200 '' -3
    extremes | prints '(12.50)|1,200.00'
    field 1.200,0 2,5 1.100
    extremes | prints '2,5|1.200,0'
    field 25/03/2026 03/04/2026 1-Jan-2026
    extremes | prints '1-Jan-2026|03/04/2026'
    field 2026-01-02T01:00+02:00 '2026-01-01 23:30:00Z' 2026-01-01T22:00:00.5-01:00
    extremes | prints '2026-01-02T01:00+02:00|2026-01-01 23:30:00Z'
    field 20260201 20260115090000 2026-01-15
    extremes | prints '2026-01-15|20260201'
    field 20260201 5 99999999 123456789
    extremes | prints '5|123456789'
    field pear Zebra apple
    extremes | prints 'Zebra|pear'
    field 2026-01-02T01:00+02:00 '2026-01-01 23:30:00'
    fails 'zone=NAME' flow in.csv '( group ( b ( max $v ) ) )'
    extremes zone=Europe/Oslo | prints '2026-01-01 23:30:00|2026-01-02T01:00+02:00'
    flow in.csv:zone=UTC '( compute ( v ( add-time $v 0 hours ) ) ) ( group ( b ( max $v ) ) )' |
        prints b '2026-01-01 23:30:00'
}

@test "a mixture under max is an error or a reject, in a group, a pivot and a window" {
    field 5 oops 40
    for step in '( group ( m ( max $v ) ) )' '( window ( m ( max $v ) ) ) ( limit 1 ) ( keep m )'; do
        fails "'oops' is not a number*( text X )" flow in.csv "$step"
        flow in.csv "$step" --rejects bad.csv | prints m 40
        grep -q oops bad.csv
    done
    flow in.csv '( group ( m ( max ( text $v ) ) ) )' | prints m oops
    lines k,v a,2026-03-01 'a,"Jan 5, 2027"' b,9 b,10 >in.csv
    flow in.csv '( pivot ( on k ) ( max $v ) )' | prints a,b '"Jan 5, 2027",10'
}

@test "min and max agree with Python at any thread count and memory" {
    python3 - <<'END'
import csv, datetime as dt, random
random.seed(1)
with open("in.csv", "w") as file:
    out = csv.writer(file, lineterminator="\n")
    out.writerow("kvt")
    for _ in range(40000):
        k, v = f"{random.randrange(9000):04}", random.choice([random.randint(-9, 9), random.randint(0, 3 * 10**7)])
        zone = dt.timezone(dt.timedelta(hours=random.randint(-2, 2)))
        t = dt.datetime(2026, 1, 1, random.randrange(9), tzinfo=zone)
        spelt = random.choice(["{}", "{:.2f}", "{:,.1f}"]).format(v)
        out.writerow([k, spelt, t.isoformat(random.choice("T "))])
rows = {}
for k, v, t in list(csv.reader(open("in.csv")))[1:]:
    rows.setdefault(k, []).append((v, t))
with open("expected", "w") as file:
    out = csv.writer(file, lineterminator="\n")
    out.writerow("kvt")
    for k, pairs in sorted(rows.items()):
        vs, ts = zip(*pairs)
        out.writerow([k, max(vs, key=lambda v: float(v.replace(",", ""))), min(ts, key=dt.datetime.fromisoformat)])
END
    for options in '--threads 1' '--threads 3 --memory 1M'; do
        # shellcheck disable=SC2086
        flow in.csv '( group ( by k ) ( v ( max $v ) ) ( t ( min $t ) ) )' $options | cmp - expected
    done
}

@test "dfile_agfunc -n and -N, a median and dfile_diff --numeric take every spelling" {
    field 1.200 '2,5 €' 999
    dfile_agfunc -n v,a -N v,b -i in.csv -o -:jsonl | prints '{"a":"2.5 €","b":"1,200"}'
    flow in.csv '( group ( m ( median $v ) ) )' | prints m 999
    lines 'n;v' '1;1200' '2;2.50' '3;998' >new.csv
    dfile_diff -k n --numeric v -c changed.csv -i in.csv -j new.csv
    cut -d, -f1 changed.csv | prints n 3
}

@test "a typed number with no format reads every spelling, by its field's mark" {
    typed 'decimal 3'
    field 1.200 '2,5 €' '(1.234,5)' ''
    values in.csv:layout=in.layout | prints '1200.000|2.500|-1234.500|null'
    field 1.200 2.5 1,200
    values in.csv:layout=in.layout | prints '1.200|2.500|1200.000'
    field 1,200
    fails 'accounting*decimal-comma' dcat in.csv:layout=in.layout
    field 2,5 3.500 4.2500
    fails 'two ways' dcat in.csv:layout=in.layout
    field 2,5 1234.500
    fails "record 2*'1234.500' has the decimal mark '.'" dcat --rejects bad.csv in.csv:layout=in.layout
}

@test "a typed date or time follows dates= and zone=" {
    typed date
    field 03/04/2026 03/25/2026 15-Jan-2026
    values in.csv:layout=in.layout | prints '2026-03-04|2026-03-25|2026-01-15'
    field 03/04/2026
    fails 'dates=dmy' dcat --rejects bad.csv in.csv:layout=in.layout
    values in.csv:layout=in.layout,dates=dmy | prints 2026-04-03
    field 46023
    fails 'dates=excel' dcat in.csv:layout=in.layout
    values in.csv:layout=in.layout,dates=excel | prints 2026-01-01
    typed time
    field '2026-01-02 10:00:00' 2026-01-02T04:00:00.250+02:00
    fails 'record 2*has an offset*record 1*zone=NAME' dcat -o out.csv in.csv:layout=in.layout
    values in.csv:layout=in.layout,zone=Europe/Oslo | prints '2026-01-02 10:00:00|2026-01-02 03:00:00.25'
    field 2026-01-02T04:00+02:00 '2026-01-02 10:00:00'
    fails 'record 2*is a local time*zone=NAME' dcat -o out.csv in.csv:layout=in.layout
    field 2026-01-02T04:00Z '2026-01-02 10:00:00'
    values in.csv:layout=in.layout | prints '2026-01-02 04:00:00|2026-01-02 10:00:00'
}

@test "control totals and their records take every spelling, and other records are not the sample" {
    echo '( layout ( header ( field day ( date ) ) ) ( field kind ( select D ) ) ( field v ( decimal 2 ) )
            ( trailer ( field total ( decimal 2 ) ( sum v ) ) ) )' >feed.layout
    echo 'feed:|:10::feed.layout:feed.dat:dates=dmy' >dfile.cfg
    lines 03/04/2026 'X|0.5' 'D|1.200' 'D|2,5' 1.202,50 >feed.dat
    values feed | prints '1200.00|2.50'
}

@test "a typed output converts by its input's notation" {
    typed 'decimal 2' out
    field 1.200 2,5
    dcat -o -:csv,header,layout=out.layout in.csv | prints n,v 1,1200.00 2,2.50
    typed 'date "%d/%m/%Y"' out
    field 03/04/2026 03/25/2026
    dcat -o -:csv,header,layout=out.layout in.csv | prints n,v 1,04/03/2026 2,25/03/2026
    field 03/04/2026
    dcat -o -:csv,header,layout=out.layout in.csv | prints n,v 1,03/04/2026
    typed 'time "%Y-%m-%d %H:%M%z"' out
    field '2026-01-02 10:00:00' 2026-01-02T04:00+02:00
    fails 'zone=NAME' dcat -o out.csv:layout=out.layout in.csv
    dcat -o -:csv,header,layout=out.layout in.csv:zone=Europe/Oslo |
        prints n,v '1,2026-01-02 10:00+0100' '2,2026-01-02 03:00+0100'
    typed time out
    dcat -o -:csv,header,layout=out.layout,zone=Asia/Tokyo in.csv:zone=Europe/Oslo |
        prints n,v '1,2026-01-02 18:00:00' '2,2026-01-02 11:00:00'
}

@test "a computed time keeps its offset in JSON, and is UTC in a typed output and in Parquet" {
    field 2026-01-02T03:04:05.250+02:00
    step='( compute ( v ( add-time $v 1 hours ) ) )'
    OUT=-:jsonl flow in.csv "$step" | prints '{"n":"1","v":"2026-01-02 04:04:05.250+02:00"}'
    typed time out
    OUT=out.csv:layout=out.layout flow in.csv "$step"
    holds out.csv n,v '1,2026-01-02 02:04:05.25'
    need_duckdb
    OUT=out.parquet flow in.csv "$step"
    values out.parquet | prints '2026-01-02 02:04:05.25'
    duckdb -c "COPY (SELECT TIMESTAMPTZ '2026-01-02 01:00:00+00' AS v) TO 'utc.parquet'"
    values -x '( where ( = $v 2026-01-02T10:00+09:00 ) )' utc.parquet:zone=Asia/Tokyo | prints '2026-01-02 01:00:00'
}

@test "a copy that would be read back as another value is refused, and the advice works" {
    field 2.5 1.200
    fails "record 2*'1.200' would be read back as another number*no decimal-comma" dcat -o out.csv:decimal-comma in.csv
    [[ ! -e out.csv ]]
    typed 'decimal 3'
    dcat -o -:csv,decimal-comma in.csv:layout=in.layout | prints n,v '1,"2,500"' '2,"1,200"'
    typed text
    dcat -o -:csv,decimal-comma in.csv:layout=in.layout | prints n,v 1,2.5 2,1.200
    field 1.200 2,5
    fails 'another number; give the output the option decimal-comma' dcat -o out.csv in.csv:decimal-comma
    fails 'another number' dcat -o out.csv:accounting in.csv
    quietly dcat -o out.csv:decimal-comma in.csv:decimal-comma
    quietly dcat -o out.csv:decimal-comma in.csv
    quietly dcat -o out.csv in.csv
    fails 'field v: its numbers such as 1.200*decimal-comma' dcat -x '( where ( = $n 1 ) )' -o lone.csv in.csv
    [[ ! -e lone.csv ]]
    quietly dcat -x '( where ( = $n 1 ) )' -o lone.csv:decimal-comma in.csv
    field $(seq -f 1.%03.0f 999) $(yes 2.000 | head -n 20000) 2,5
    quietly dcat -o out.csv in.csv
    field 2,5 $(yes 2.000 | head -n 20000)
    fails 'such as 1.200' dcat -x '( where ( > $n 1 ) )' -o lone.csv in.csv
    field 2.5 12.50
    quietly dcat -o out.csv:decimal-comma in.csv
    field 03.04.2026
    fails 'another date*dates=mdy' dcat -o out.csv in.csv:dates=mdy
    quietly dcat -o out.csv:dates=mdy in.csv:dates=mdy
    field '2026-01-02 10:00'
    fails 'another time*zone=' dcat -o out.csv:zone=UTC in.csv:zone=Asia/Tokyo
}

@test "an append may not give a field two decimal marks, or two orders of day and month" {
    lines n,v 1,1.200 >out.csv
    field 2,5
    fails "out.csv: field v: *mark '.', and the new ones have ','*( decimal 2 )" dfile_sort -k n --append -o out.csv -i in.csv
    holds out.csv n,v 1,1.200
    typed 'decimal 2'
    quietly dfile_sort -k n --append -o out.csv -i in.csv:layout=in.layout
    holds out.csv n,v 1,1.200 1,2.50
    lines n,v '1,"7,5"' >out.csv
    fails 'the option decimal-comma' dfile_sort -k n --append -o out.csv -i in.csv:layout=in.layout
    quietly dfile_sort -k n --append -o out.csv:decimal-comma -i in.csv:layout=in.layout
    holds out.csv n,v '1,"7,5"' '1,"2,50"'
    lines n,v 1,1.5 2,beta >out.csv
    quietly dfile_sort -k n --append -o out.csv -i in.csv
    lines n,v 1,25/03/2026 >out.csv
    field 03/04/2026
    fails 'day first' dfile_sort -k n --append -o out.csv -i in.csv:dates=mdy
}

@test "partitions go by a number's or a time's meaning" {
    parts() { rm -rf p && mkdir p && dfile_partition -i in.csv -o 'p/%p.csv' "$@" && (cd p && grep -c '^[0-9]' /dev/null -- * | tail -n +2); }
    field 1.200 1200 2,50
    parts -f v.n -v | prints 1200.csv:2 2.5.csv:1
    field 03/04/2026 25/03/2026 2026-04-30T23:30-02:00 'Apr 2, 2026'
    parts -f v -d month | prints 2026-03.csv:1 2026-04.csv:3
    lines 2026-01-01 2026-04-03 2026-05-01 >bounds
    parts -f v.t -h bounds | prints 2026-01-01.csv:2 2026-04-03.csv:2 2026-05-01.csv:0
    field 2026-01-02 2026-01-02T00:00Z 2-Jan-2026 2026-01-02T02:00+02:00
    parts -f v.t -v | prints 2026-01-02.csv:4
}

@test "a guessed layout knows every spelling, and reads its file" {
    lines 'a;b;c;d' '1.200;03/04/2026;2026-01-02T04:00+02:00;15-Jan-2026' '2,5 €;05/04/2026;2026-01-02 04:00;2026/02/10' >in.csv
    dfile_info --guess-layout in.csv:dates=dmy >in.layout
    holds in.layout '( layout' '  ( field a ( decimal 1 ) ( required ) )' '  ( field b ( date ) ( required ) )' \
        '  ( field c ( required ) )' '  ( field d ( date ) ( required ) )' ')'
    dcat -f a,b,d in.csv:layout=in.layout,dates=dmy | tail -n 2 | prints "1200.0|2026-04-03|2026-01-15" "2.5|2026-04-05|2026-02-10"
    dfile_info in.csv:dates=excel,zone=Europe/Oslo | grep -q ', dates=excel, zone=Europe/Oslo'
}

@test "tables, spreadsheets, a pivot's list and a transform know the spellings too" {
    field -1,200.50 '$5'
    dcat -p -f v in.csv | prints '        v' --------- -1,200.50 '       $5'
    field -2,5 -2+5
    dcat -f v -o -:csv,excel in.csv | tail -n 1 | prints $'\'-2+5\r'
    [[ $(dcat -f v -o -:csv,excel in.csv) != *"'-2,5"* ]]
    field '2026-04-03 10:00'
    flow in.csv:zone=Asia/Tokyo '( pivot ( on v.t "2026-04-03T10:00" ) ( count ) )' | prints 2026-04-03T10:00 1
    field 2,5 1,200
    echo 'v:S:,:.:v' >rules
    typed 'decimal 2' out
    dfile_transform -c rules -i in.csv -o -:csv,layout=out.layout | prints n,v 1,2.50 2,1.20
}

@test "a window points to carried and rolling" {
    field 1 2
    fails 'carried bal START' flow in.csv '( window ( order n ) ( bal ( + ( previous $bal ) 1 ) ) )'
    fails 'rolling' flow in.csv '( window ( rows 2 ) ( s ( sum $v ) ) )'
    flow in.csv '( window ( v ( previous $v ) ) ( rows ( count ) ) )' | prints n,v,rows 1,,2 2,1,2
}
