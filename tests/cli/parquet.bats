#!/usr/bin/env bats
# Parquet, against DuckDB where another program's answer is needed; and fields from folders.
# shellcheck disable=SC2016 # $ names a field
load common

# Three row groups of 2048 rows. `id` and `day` rise, and `part` is the row group's own.
write_usage() {
    need_duckdb
    sql "COPY (SELECT i AS id, DATE '2026-01-01' + (i // 100)::INT AS day, 'p' || i // 2048 AS part,
                      if(i % 5 = 0, NULL, (i / 100)::DECIMAL(9,2)) AS charge, lpad(i::VARCHAR, 4, '0') AS code,
                      TIMESTAMP '2026-01-01' + INTERVAL (i) MINUTE AS moment, i / 4 AS real
               FROM range(6144) t(i)) TO 'usage.parquet' (ROW_GROUP_SIZE 2048)"
}

types_of() {
    sql "SELECT column_type FROM (DESCRIBE FROM '$1')"
}

# spoil FILE OFFSET: changes one byte.
spoil() {
    python3 -c 'import sys; f = open(sys.argv[1], "r+b"); f.seek(int(sys.argv[2])); b = f.read(1)[0]
f.seek(-1, 1); f.write(bytes([b ^ 1]))' "$@"
}

@test "a random table of every type goes from DuckDB to us and back" {
    need_duckdb
    python3 -B "$BATS_TEST_DIRNAME/parquet_duckdb.py" 1 2200
    no_temporary_files
}

@test "odd values are read as they were through the duckdb program, and so are its files" {
    local frozen=$ROOT/tests/frozen/parquet
    for name in through-duckdb native-1; do
        dcat -o - "$frozen/$name.parquet" | diff -u "$frozen/records.csv" -
    done
    need_duckdb
    sql "COPY (SELECT interval '14 months 3 days 04:05:06.5', interval 0 second, timetz '01:02:03+00',
                      timestamp_ns '2020-01-01 00:00:00.123456789', 'infinity'::DATE, '-infinity'::TIMESTAMP,
                      DATE '0001-01-01' - 400, DATE '9999-12-31' + 1, -0.0::DOUBLE, map {1: 'a'},
                      [TIMESTAMPTZ '2020-01-01 00:00:00+00'], NULL) TO 'odd.parquet'"
    dcat odd.parquet | tr '|' '\n' | prints '1 year 2 months 3 days 04:05:06.5' 00:00:00 01:02:03+00 \
        '2020-01-01 00:00:00.123456789' infinity -infinity '0002-11-28 (BC)' 10000-01-01 -0.0 '{"1":"a"}' \
        '["2020-01-01 00:00:00+00"]' ''
    dcat -o again.parquet odd.parquet
    dcat again.parquet | cmp - <(dcat odd.parquet)
}

@test "a struct's members are fields, unless a layout names the struct" {
    need_duckdb
    sql "COPY (FROM (VALUES (1, 2, {city: 'Oslo', spot: {x: 1.5}}), (3, 4, NULL)) t(a, b, \"to\")) TO 'in.parquet'"
    dcat -h in.parquet | prints 'a|b|to.city|to.spot.x' '1|2|Oslo|1.5' '3|4||'
    lines to a >fields
    dcat in.parquet:layout=fields | prints '{"city":"Oslo","spot":{"x":1.5}}|1' '|3'
}

@test "a null and an empty string stay apart" {
    lines $'1\t\\N' $'2\t' $'3\t'"$(printf %246s x)" >in.pgcopy
    dfile_sort -k column_1.d -i in.pgcopy -o out.parquet
    dfile_sort -k column_1 -i out.parquet -o -:pgcopy | cmp - in.pgcopy
    need_duckdb
    sql "SELECT column_1 FROM 'out.parquet' WHERE column_2 IS NULL" | prints 1
}

@test "a column's type never depends on its values" {
    need_duckdb
    lines v 1 >1.csv
    lines v 1.25 >2.csv
    for n in 1 2; do
        dfile_flow -i $n.csv -o p$n.parquet '( compute ( x ( * $v 1 ) ) ( r ( round $v 2 ) ) ( n ( round $v ) ) )'
        types_of p$n.parquet | prints VARCHAR 'DECIMAL(38,15)' 'DECIMAL(38,2)' BIGINT
    done
    sql "SELECT sum(x) = 2.25 FROM 'p?.parquet'" | prints true
    dcat 'p?.parquet' | prints '1|1|1.00|1' '1.25|1.25|1.25|1'

    lines '{"k":"a","v":1}' '{"k":"b","v":2.125}' >in.jsonl
    dfile_partition -f k -v -i in.jsonl -o part/%p.parquet
    [[ $(types_of part/a.parquet) == "$(types_of part/b.parquet)" ]]
    dcat 'part/*.parquet' | prints 'a|1' 'b|2.125'
}

@test "a value that its column cannot hold is refused, and the advice works" {
    lines v 1 0.1234567890123456 >places.csv
    fails 'record 2*field x: cannot be written*more than the 15 decimal places*round' \
        dfile_flow -i places.csv -o out.parquet '( compute ( x ( * $v 1 ) ) )'
    dfile_flow -i places.csv -o out.parquet '( compute ( v ( round $v 16 ) ) )'
    dcat out.parquet | prints 1.0000000000000000 0.1234567890123456

    lines v 9223372036854775808 >large.csv
    fails 'too large*64 bits*( decimal 0 )' dfile_flow -i large.csv -o out.parquet '( compute ( v ( round $v ) ) )'
    echo '( layout ( field v ( decimal 0 ) ) )' >wide
    dfile_flow -i large.csv -o out.parquet:layout=wide '( compute ( v ( round $v ) ) )'
    dcat out.parquet | prints 9223372036854775808

    lines v '2026-01-01 00:00:00.1234567' >fine.csv
    echo '( layout ( field v ( time ) ) )' >timed
    fails 'more than the 6 places*function text' dcat -o out.parquet fine.csv:layout=timed
    dfile_flow -i fine.csv:layout=timed -o out.parquet '( compute ( v ( text $v ) ) )'
    dcat out.parquet | prints '2026-01-01 00:00:00.1234567'

    cp out.parquet old
    fails 'record 2 (line 3): field a: *byte 1 of *not UTF-8' dcat -o out.parquet - <<<$'a\n1\n\xff'
    fails 'compression= is zstd, snappy' dcat -o out.parquet:compression=rar fine.csv
    fails 'compression= is for Parquet' dcat -o out.csv:compression=zstd fine.csv
    cmp old out.parquet
    no_temporary_files
}

@test "an instant stays one, and NaN is no number" {
    need_duckdb
    sql "COPY (FROM (VALUES (TIMESTAMPTZ '2026-03-09 14:05:00+01', 'nan'::DOUBLE), (NULL, 2)) t(t, x)) TO 'in.parquet'"
    dcat -f t -o -:pgcopy in.parquet | prints '2026-03-09 13:05:00+00' '\N'
    dfile_sort -k t -i in.parquet -o out.parquet
    types_of out.parquet | prints 'TIMESTAMP WITH TIME ZONE' DOUBLE
    sql "SELECT epoch(t), x FROM 'out.parquet' WHERE t NOT NULL" | prints '1773061500.0|nan'
    dcat -f t -o -:pgcopy,zone=Asia/Tokyo in.parquet | prints '2026-03-09 22:05:00+09' '\N'

    fails 'in.parquet: record 1: field x:*NaN' dfile_flow -i in.parquet -o - '( group ( s ( sum $x ) ) )'
    dfile_flow --rejects bad.csv -i in.parquet -o - '( group ( s ( sum $x ) ) )' | prints s 2
    grep -F '2026-03-09 13:05:00,NaN' bad.csv
}

@test "every step gives from columns what it gives from the same records as text" {
    write_usage
    dcat -o usage.csv usage.parquet
    echo '( layout ( field id ( integer ) ) ( field day ( date ) ) ( field part ) ( field charge ( decimal 2 ) )
          ( field code ) ( field moment ( time ) ) ( field real ) )' >typed
    for steps in '( sort charge.d id ) ( limit 3000 )' '( unique part day )' '( sort part.d code.d )' \
        '( group ( by day ) ( s ( sum $charge ) ) ( m ( max $charge ) ) ( c ( min $code ) ) ( r ( sum $real ) ) )' \
        '( compute ( t ( concat $charge $part ) ) ( c ( coalesce $charge 0 ) ) ( e ( if ( empty $charge ) 1 2 ) ) )' \
        '( join INPUT ( on id ) ( fields ( other charge ) ) )' '( group ( by charge ) ( n ( count ) ) )'; do
        dfile_flow -i usage.csv:layout=typed -o want.csv "${steps/INPUT/usage.csv:layout=typed}"
        dfile_flow -i usage.parquet -o - "${steps/INPUT/usage.parquet}" | cmp - want.csv
        DFILE_BLOCK_SIZE=5000 dfile_flow -i usage.parquet -o out.parquet "${steps/INPUT/usage.parquet}"
        dcat -o - out.parquet | cmp - want.csv
    done
}

@test "row groups that a filter rules out are not read, and the answer is the same" {
    write_usage
    while read -r groups condition; do
        echo "$condition"
        dfile_flow --no-optimize -i usage.parquet -o want.csv "( where $condition )"
        dfile_flow --stats -i usage.parquet -o got.csv "( where $condition )" 2>stats
        cmp got.csv want.csv
        grep -q "^usage.parquet read=$((groups * 2048)) " stats
    done <<'END'
1 ( = $id 2047 )
2 ( between $id 2047 2048 )
0 ( < $id 0 )
1 ( <= $id 0 )
1 ( > $charge 40.95 )
2 ( >= $charge 40.94 )
3 ( empty $charge )
3 ( != $id 5 )
2 ( or ( = $id 1 ) ( = $id 6000 ) )
1 ( and ( in $part ( p0 p1 ) ) ( in $id ( 3000 6000 ) ) )
2 ( not ( = ( upper $part ) P1 ) )
2 ( = $day 2026-01-21 )
1 ( > $moment "2026-01-03 20:15:00" )
2 ( = $moment 2026-01-02 )
1 ( < $real 512 )
3 ( = $code 7 )
END
    spoil usage.parquet 5
    fails 'usage.parquet: row group 1: column id: ' dcat usage.parquet
    dcat -f id -x '( where ( = $part p2 ) )' usage.parquet | cmp - <(seq 4096 6143)
    dcat -f part usage.parquet | uniq | prints p0 p1 p2
    fails 'record 4097: field part' dfile_flow -i usage.parquet -o - '( where ( > $id 4095 ) ) ( compute ( x ( + $part 1 ) ) )'
}

@test "row groups that a finished join side rules out are not read" {
    write_usage
    while read -r groups field first last; do
        sql "COPY (SELECT $field FROM 'usage.parquet' WHERE id IN ($first, $last)) TO 'side.parquet'"
        dfile_flow --no-optimize -i usage.parquet -o want.csv "( join side.parquet ( on $field ) ( semi ) )"
        DFILE_PASSES=sifts,ranges dfile_flow --stats -i usage.parquet -o got.csv \
            "( join side.parquet ( on $field ) ( semi ) )" 2>stats
        cmp got.csv want.csv
        grep -q "^usage.parquet read=$((groups * 2048)) " stats
    done <<'END'
1 id 2048 4095
2 id 2047 2048
1 charge 6001 6002
1 day 5000 6000
1 part 1 1
3 real 1 2
0 id -1 -1
END
}

@test "coded fields give the answers that their texts do, in filters, groups and joins" {
    need_duckdb
    sql "COPY (SELECT ['a', 'b', '', NULL, 'e'][(1 + i * 7 % (3 + i // 9000))::INT] AS k, (i * 31 % 41)::INT AS n,
                      if(i % 11 = 0, NULL, i % 7 / 4) AS real, (i % 13 - 6)::DECIMAL(5,2) AS d, i FROM range(27000) t(i))
         TO 'in.parquet' (ROW_GROUP_SIZE 8192)"
    lines k,zone a,north b,south e,south e,east >zone.csv
    lines n,size 1,small 2,small 40,large >size.csv
    while read -r steps; do
        echo "$steps"
        dfile_flow -i in.parquet -o got.jsonl "$steps"
        dfile_flow -i in.parquet --rejects rejects.csv -o want.jsonl "$steps" # it has records, and no codes
        cmp got.jsonl want.jsonl
    done <<'END'
( where ( or ( like $k ^b ) ( > ( * $n $n ) 1500 ) ) )
( group ( by k n ) ( count ) ( sum $real ) ( min $d ) ( max $n ) ( last $i ) )
( group ( by real d ) ( median $i ) )
( join zone.csv ( on k ) ) ( group ( by zone ) ( sum $i ) )
( join size.csv ( on n ) ( outer ) ) ( where ( != $size large ) ) ( group ( by size k ) ( count ) )
( join zone.csv ( on k ) ( last ) ) ( sort zone d.d real ) ( compute ( r ( if ( > $n 5 ) $real $d ) ) )
END
    dfile_flow -i in.parquet -o -:jsonl '( where ( < $i 9000 ) ) ( group ( by k ) ( low ( min $d ) ) )' |
        prints '{"k":"","low":-6.00}' '{"k":"a","low":-6.00}' '{"k":"b","low":-6.00}'
    dfile_flow -i in.parquet '( limit 5 ) ( keep real i )' | prints real,i ,0 0.25,1 0.5,2 0.75,3 1.0,4
    fails 'record 1: field k: *not a number' dfile_flow -i in.parquet '( where ( > $k 1 ) )'
}

@test "a page that is read in slices gives what it does whole" {
    need_duckdb
    local table="SELECT range AS id, md5(range::VARCHAR) AS text, nullif(range % 999, 7) AS code,
        CASE WHEN range % 5 > 0 THEN range % 3 = 0 END AS flag FROM range(50000)"
    sql "COPY ($table) TO 'expected.csv'"
    for codec in snappy zstd gzip lz4 uncompressed; do
        sql "COPY ($table) TO 'in.parquet' (COMPRESSION $codec)"
        DFILE_BLOCK_SIZE=3000 dcat -o got.csv in.parquet
        cmp got.csv expected.csv
    done
}

@test "part= cuts at row groups" {
    write_usage
    for count in 2 3 7; do
        for ((k = 0; k < count; k++)); do dcat -f id "usage.parquet:part=$k/$count"; done | cmp - <(seq 0 6143)
    done
    dcat -f part usage.parquet:part=1/3 | uniq | prints p1
}

@test "the file is the same at any thread count, and pipes, long values and no records all work" {
    { echo n,text; seq 300000 | sed 's/.*/&,a&/'; } >in.csv
    dcat --threads 1 -o one.parquet in.csv
    dcat --threads 3 -o -:parquet in.csv | cmp - one.parquet
    dcat --threads 3 -o - -- -:parquet < <(cat one.parquet) | cmp - in.csv
    { lines text '""'; head -c 9000000 /dev/zero | tr '\0' x; lines '' '""'; } >in.csv
    dcat -o out.parquet.gz in.csv
    dcat -o - out.parquet.gz | cmp - in.csv
    dcat -n 0 -o none.parquet in.csv
    dcat -h none.parquet | prints text
    no_temporary_files
}

@test "a damaged file is refused, and nothing is published" {
    { echo a,b; seq 1000 | sed 's/.*/&,&/'; } >in.csv
    dcat -o good.parquet:compression=none in.csv
    cp good.parquet bad.parquet
    spoil bad.parquet 10000
    fails 'bad.parquet: row group 1: column b: *checksum is wrong' dcat -o out.csv bad.parquet
    [[ ! -e out.csv ]]
    head -c -1 good.parquet >cut.parquet
    fails 'cut.parquet: the file is truncated' dcat cut.parquet
    { head -c 100 good.parquet; tail -c 1000 good.parquet; } >gap.parquet
    fails 'gap.parquet: row group 1: column a: *outside' dcat gap.parquet
    fails 'in.csv: the file is not Parquet' dcat in.csv:parquet
    printf 'PAR1 nothing of the kind PAR1' >bad.parquet
    fails 'bad.parquet: the footer is damaged' dcat bad.parquet
    printf 'PARE secret PARE' >bad.parquet
    fails 'bad.parquet: the file is encrypted' dcat bad.parquet
}

@test "a folder named NAME=VALUE gives a field in any format, unless the file has it" {
    lines v 1 >1.csv
    lines v,m 2,own >2.csv
    for suffix in csv jsonl parquet; do
        dcat -o "t/y=2026/m=a%2Fb/data.$suffix" 1.csv
        dcat -o "t/y=__HIVE_DEFAULT_PARTITION__/m=c/data.$suffix" 2.csv
        dcat -h "t/*/*/*.$suffix" | prints 'v|y|m' '1|2026|a/b' '2||own'
        dcat -h "t/y=2026/m=a%2Fb/data.$suffix:no-folders" | prints v 1
        lines m v >fields
        dcat "t/*/*/*.$suffix:layout=fields" | prints 'a/b|1' 'own|2'
    done
    dcat 't/y=2026/*/*.csv:no-header' | prints 'v|2026|a/b' '1|2026|a/b'
    dfile_flow -i 1.csv '( write t/y=2026/m=a%2Fb/data.csv ( append ) )'
    holds t/y=2026/m=a%2Fb/data.csv v 1 1
}

@test "a filter on a folder's field skips files" {
    mkdir day=2026-01-0{1,2,3}
    lines v,w 1,1 2,2 3,3 4,4,spoilt >day=2026-01-01/calls.csv
    lines v,w 5,5 >day=2026-01-02/calls.csv
    cp day=2026-01-0{1,3}/calls.csv
    fails 'day=2026-01-01/calls.csv' dcat '*/calls.csv'
    dcat -x '( where ( = $day 2026-01-02 ) )' '*/calls.csv' | prints '5|5|2026-01-02'
    dfile_flow -i '*/calls.csv' -o - '( compute ( x ( * $v 2 ) ) )
        ( where ( and ( > $x 0 ) ( between $day 2026-01-02 2026-01-02 ) ) ) ( keep x )' | prints x 10
    dcat -h -x '( where ( > $day 2027-01-01 ) )' '*/calls.csv' | prints 'v|w|day'
}
