#!/usr/bin/env bats
# JSON, COPY text and Markdown. What needs PostgreSQL or DuckDB is in neighbours.bats.
# shellcheck disable=SC2016 # $fields are the filter's
load common
load pages

@test "JSON agrees with Python's json module, on sound records and damaged ones" {
    python3 "$BATS_TEST_DIRNAME/json_peer.py" 1 40
}

@test "JSON's fields are its first keys, flattened, and numbers keep their digits" {
    printf '\xef\xbb\xbf%s\r\n\r\n%s\n%s' '{"id":1.50,"to":null,"tags":["a", 2]}' \
        '{"to":{"city":"Troms\u00f8","at":{"n":-0}},"ID":2e3,"none":{}}' '{}' >in.ndjson
    dcat -h in.ndjson >got
    holds got 'id|tags|to.city|to.at.n|none' '1.50|["a", 2]|||' '2e3||Tromsø|-0|{}' '||||'
    dcat -o -:json -- -:jsonl <<<$'{"n":1.50,"t":true}\n{}' >got
    holds got '[' '{"n":1.50,"t":true},' '{"n":null,"t":null}' ']'
    lines to id >chosen.cfg
    echo 'chosen::::chosen.cfg:in.ndjson:jsonl' >dfile.cfg
    dcat chosen >got
    holds got '|1.50' '{"city":"Troms\u00f8","at":{"n":-0}}|2e3' '|'
}

@test "root= reads the array that some keys lead to" {
    lines '{"note":"\"b\":[", "b":[0], "a": {"c":{"b":[{"x":0}]},' ' "\u0062": [{"x":1},' '{"x":"]"}], "d":[{}]}, "z":1}' >in.json
    for size in 1 1000; do
        DFILE_BLOCK_SIZE=$size dcat in.json:root=a.b | prints 1 ']'
    done
    dcat in.json:root=a.c.b | prints 0
    fails 'root=KEY' dcat in.json
    fails 'root=a.e: the file has no such key' dcat in.json:root=a.e
    fails 'root=a.c: the value there is not an array' dcat in.json:root=a.c
    fails 'record 2 (line 3): field x' dcat -o out.csv -- -:json,root=a.b < <(sed 's/"]"/nul/' in.json)
    fails truncated dcat -o out.csv -- -:json,root=a.b < <(head -c -2 in.json)
    fails 'this key twice' dcat -o out.csv -- -:json,root=a <<<'{"a":[{"x":1}],"a":[{"x":2}]}'
    fails 'root= cannot be written' dcat -o out.json:root=a in.json:root=a.b
    fails 'is for the format json' dcat in.jsonl:root=a
}

@test "a key that first comes late is a field of a file, and an error on a pipe" {
    { seq 999 | sed 's/.*/{"a":&}/'; lines '{"a":0,"b":1}' '{"a":0,"late":2}'; } >in.jsonl
    { seq 60000 | sed 's/.*/{"a":&}/'; lines '{"o":{"p":true},"z":null}' '{bad' '{"o":{"q":1},"y":[]}'; } | gzip -1 >long.jsonl.gz
    for threads in 1 3; do
        DFILE_THREADS=$threads dcat --rejects bad -o -:jsonl long.jsonl.gz | tail -n 2 |
            prints '{"a":null,"o":{"p":true,"q":null},"z":null,"y":null}' '{"a":null,"o":{"p":null,"q":1},"z":null,"y":[]}'
    done
    dcat -o - in.jsonl | sed -n '1p;$p' | prints a,b,late 0,,2
    dfile_flow -i in.jsonl '( drop b )' | tail -n 1 | prints 0,2
    dfile_flow '( read in.jsonl ) ( group ( s ( sum $late ) ) )' | prints s 2
    dfile_flow -i in.jsonl '( where ( = $a 0 ) ) ( keep late )' | prints late '""' 2
    fails "record 1001: key 'late': byte 15: *layout=FILE" dcat -o out.csv -- -:jsonl < <(cat in.jsonl)
    [[ ! -e out.csv ]]
    [[ $(dcat -f a -- -:jsonl < <(cat in.jsonl) | wc -l) == 1001 ]]
    lines a late >wide.cfg
    echo 'wide::::wide.cfg:in.jsonl:jsonl' >dfile.cfg
    [[ $(dcat wide | tail -n 1) == '0|2' ]]
}

@test "bad JSON is named by file, record, field and byte" {
    refuses() {
        lines '{"a":1,"b":"x"}' "$1" >in.jsonl
        fails "in.jsonl: record 2: $2" dcat -o out.csv in.jsonl
    }
    refuses '{"a":01,"b":"x"}' "field a: byte 6: *needless zero"
    refuses '{"a":1.,"b":"x"}' "field a: byte 8: a digit should be"
    refuses '{"a":NaN}' "field a: byte 6: a value should be"
    refuses '{"a":1,"b":"\ud800"}' "field b: byte 13: *surrogate"
    refuses $'{"a":1,"b":"caf\xe9"}' "field b: byte 16: *encoding="
    refuses '{"a":1,"A":2}' "field a: *twice"
    refuses '{"a":1,"b":"x"' 'byte 15: the record ends *on one line'
    refuses '{"a":1,"b":"x"},' 'byte 16: *follows the object'
    refuses "{\"a\":$(printf '[%.0s' {1..5000})" "field a: byte 205: *limit of 200"
    [[ ! -e out.csv ]]

    refuses_array() {
        printf '%b' "$1" >in.json
        fails "in.json: $2" dcat -o out.csv in.json
    }
    refuses_array '[\n{"a":1},\n{\n"a":x}]' "record 2 (line 3): field a: byte 7"
    refuses_array '[{"a":1},\n{"a":2}' 'record 2 (line 2): the file ends before the array'
    refuses_array '[{"a":1},]' 'record 2 *a comma too many'
    refuses_array '[{"a":1}][{"a":2}]' 'line 1: text follows'
    refuses_array '[{"a":1},2]' 'record 2 *an object should be'
    refuses_array '{"a":1}\n' '*option jsonl'
    fails 'option json' dcat -- -:jsonl <<<'[{"a":1}]'
    fails 'record 1 (line 2): field a: byte 4 of *not UTF-8' dcat -o out.json - <<<$'a\ncaf\xe9'
}

@test "an array stays JSON when it is sorted, partitioned, filtered or empty" {
    { echo k,v; seq 3000 | awk '{ print $1 % 7 "," $1 }'; } >in.csv
    values() { python3 -c 'import json, sys
print(*(r["v"] for path in sys.argv[1:] for r in json.load(open(path))), sep="\n")' "$@"; }
    DFILE_BLOCK_SIZE=500 dfile_sort -k v.d.n -i in.csv -o out.json.gz
    zcat out.json.gz >out.json
    values out.json | cmp - <(seq 3000 -1 1)
    DFILE_BLOCK_SIZE=500 dfile_partition -f k -h 3 -i in.csv -o part/%p.json
    values part/*.json | sort -n | cmp - <(seq 3000)
    dcat 'part/*.json' | sort -t'|' -k2n | cmp - <(dcat in.csv)
    dcat -x '( where ( = $k 9 ) )' -o none.json in.csv
    holds none.json '[' ']'
}

@test "a computed field is a JSON number, and the fields that a job passes over are still checked" {
    lines '{"k":"a","x":[1],"v":1.5,"y":"\n"}' '{"k":"a","x":[],"v":2,"y":""}' '{"k":"b","x":0,"v":null,"y":""}' >in.jsonl
    dfile_flow -i in.jsonl -o -:jsonl '( compute ( twice ( * $v 2 ) ) ) ( keep v twice )' >got
    holds got '{"v":1.5,"twice":3}' '{"v":2,"twice":4}' '{"v":null,"twice":null}'
    echo '{"k":"b","x":0,"v":1,"y":"\q"}' >>in.jsonl
    fails "record 4: field y" dfile_flow -i in.jsonl -o out.csv '( keep k )'
}

@test "every tool gives the same records in these formats as in CSV" {
    local commands=('dfile_sort -k v.d -i IN -o OUT' 'dfile_join -k k -i keys.csv -j IN -f v -o OUT'
        'dfile_join -H -k k -i IN -j keys.csv -o OUT' 'dfile_agfunc -k k -M v,v -i IN -o OUT'
        'dfile_unique -k k -i IN -o OUT' 'dfile_transform -c rules -i IN -o OUT'
        'dfile_diff -k k -i old.csv -j IN -a OUT' 'dfile_apply -k k -i old.csv -n IN -o OUT')
    { echo k,v; seq -f '%04.0f,"a ""b"" \ ø"' 2 2000; } >in.csv
    { echo k; seq -f %04.0f 2 3 2000; } >keys.csv
    lines k,v 0001,old >old.csv
    echo 'v:S:b:x:' >rules
    for suffix in jsonl json.gz pgcopy:header; do
        dcat -o "in.$suffix" in.csv
        for command in "${commands[@]}"; do
            local as_csv=${command/IN/in.csv} in_format=${command/IN/in.$suffix}
            ${as_csv/OUT/want.csv}
            DFILE_BLOCK_SIZE=3000 ${in_format/OUT/out.$suffix}
            dcat -o - "out.$suffix" | cmp - want.csv
        done
    done
}

@test "JSON Lines and COPY text can be appended to; the others say what to do" {
    lines a,b 1,x >in.csv
    printf '{"b":"old","a":"0"}' >out.jsonl
    printf '0\told\n' >out.pgcopy
    append() { dfile_sort --append -k a -i in.csv -o "$1"; }
    append out.jsonl
    holds out.jsonl '{"b":"old","a":"0"}' '{"a":"1","b":"x"}'
    append out.pgcopy
    holds out.pgcopy $'0\told' $'1\tx'
    fails 'cannot append*use jsonl' append out.json
    fails 'cannot append*a file for each run' append out.parquet
    fails 'cannot append' append out.md
}

@test "COPY text has every escape, and a header only if asked" {
    printf '%s\t%s\n' '\N' '\\N' 'a\tb\nc' '\101\x42\x\8\.' $'two\\\nlines' $'\\\t\r' >in.pgcopy
    echo '\.' >>in.pgcopy
    dcat -o -:jsonl in.pgcopy >got
    holds got '{"column_1":null,"column_2":"\\N"}' '{"column_1":"a\tb\nc","column_2":"ABx8."}' \
        '{"column_1":"two\nlines","column_2":"\t"}'
    dcat -o -:pgcopy,header,sep=, -- -:jsonl <<<'{"n":1,"t":"a,\\\r"}'$'\n{}' >got
    holds got n,t '1,a\,\\\r' '\N,\N'
    [[ $(dcat -f t -o -:jsonl ./got:pgcopy,header,sep=, | head -n 1) == '{"t":"a,\\\r"}' ]]
    [[ $(dcat -- -:pgcopy <<<$'\n\nx') == $'\n\nx' ]]
    [[ $(dcat -- -:pgcopy <<<$'1\t2\n  \n\t\n') == $'1|2\n|' ]]
    fails 'record 1: byte 4: a CR' dcat -- -:pgcopy <<<$'1\t2\r3\t4'
    fails 'record 2: too few fields' dcat -- -:pgcopy <<<$'1\t2\n3'
    fails 'record 2: byte 2: a CR' dcat -o /dev/null -- -:pgcopy <<<$'1\n2\r3'
    fails 'record 1: field t: *NUL' dcat -o out.pgcopy -- -:jsonl <<<'{"t":"\u0000"}'
    fails 'separator may not be' dcat -o -:pgcopy,sep=n in.pgcopy
}

@test "Markdown keeps values as text, and is only written" {
    lines 'unit_price,a|b' '*x*,"<i>[1]' 'two"' '_y,\&' >in.csv
    dcat -o out.md in.csv
    holds out.md '| unit_price | a\|b |' '| --- | --- |' '| \*x\* | \<i\>\[1\]<br>two |' '| \_y | \\\& |'
    fails 'markdown can be written, but not read' dcat out.md
}

@test "tsv and psv are options, and a standard format takes none that would bend it" {
    [[ $(dcat -o -:psv -- -:tsv <<<$'a\tb\n"1\t2') == $'a|b\n"1|2' ]]
    fails 'takes no separator' dcat 'in.jsonl:sep=;'
    fails 'no encoding' dcat in.parquet:encoding=latin1
    fails 'different formats' dcat ./in:json,csv
}

@test "the examples of dfile_formats(5) print what the page shows" {
    check_example "$ROOT/man/dfile_formats.5"
}
