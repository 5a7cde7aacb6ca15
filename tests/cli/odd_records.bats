#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2059,SC2154 # $fields and formats are data
# The odd records of a delimited file: those that are mended, passed over, or blamed.
load common

# gives NAME CONTENT EXPECTED [OPTION]: with a file of that printf text, dcat writes that CSV,
# quietly and at any block size.
gives() {
    local size
    printf -- "$2" >"${1%%:*}"
    for size in 1 ''; do
        DFILE_BLOCK_SIZE=$size dcat "${@:4}" -o - "$1" >got 2>&1
        printf -- "$3" | diff -u - got
    done
}

@test "spaces around quotes are not data, and other spaces are" {
    gives t.csv 'a,b\n1,2\n "x" , "y,\n z"\t\r\n 3,4 \n' 'a,b\n1,2\nx,"y,\n z"\n 3,4 \n'
    gives t.csv '"a" ,"b"\n1,a "x"\n' 'a,b\n1,"a ""x"""\n'
    gives t.csv:raw 'a,b\n1, "x"\n' 'a,b\n1," ""x"""\n'
    lines a,b '1, "x" y' >t.csv
    fails 'record 1 (line 2): text follows a closing quote' dcat t.csv
    lines a,b 1,2 '3, "x"' >t.csv
    fails 'record 2 (line 3): a space stands outside*option trim' dcat --strict t.csv
    dcat --strict t.csv:trim | prints '1|2' '3|x'
}

@test "under a path's header, separators alone are no record" {
    gives t.csv 'a,b\n,\n1,2\n,,,\r\n"",\n,""\n,' 'a,b\n1,2\n"",\n"",\n'
    gives t.tsv 'a\tb\n\t\n1\t2\n\t\n' 'a,b\n1,2\n'
    gives t.csv:null=NA 'a,b\nNA,NA\n,\n' 'a,b\n"",\n'
    gives t.csv:keep-empty 'a,b\n,\n' 'a,b\n"",\n'
    gives t.csv 'a,b\n,\n' 'a,b\n"",\n' --strict
    gives t.csv:no-header '1,2\n,\n' 'column_1,column_2\n1,2\n"",\n'
    echo 'feed:,:10:::t.csv:header' >dfile.cfg
    lines a,b , 1,2 >t.csv
    quietly dcat feed
    [[ $output == $'|\n1|2' ]]
}

@test "a footer that may or may not count separators alone is refused" {
    gives t.csv:footer=1 'a,b\n1,2\n,\nTotal,2\n,\n' 'a,b\n1,2\n'
    gives t.csv:footer=2 'a,b\n1,2\n,\nTotal,2\nEnd\n' 'a,b\n1,2\n'
    lines a,b 1,2 3,4 , Total,6 >t.csv
    fails 'keep-empty if footer= counts them, or skip-empty' dcat t.csv:footer=2
    fails 'keep-empty if footer= counts them' dcat t.csv:footer=2,part=1/2
    dcat t.csv:footer=2,keep-empty | prints '1|2' '3|4'
    dcat t.csv:footer=2,skip-empty | prints '1|2'

    gives t.csv:footer=1 'a,b\n1,2\nEnd\n,\n' 'a,b\n1,2\n'
    lines a,b 1,2 Summer,4 , >t.csv
    fails 'keep-empty if footer= counts them' dcat t.csv:footer=1
    dcat t.csv:footer=1,keep-empty | prints '1|2' 'Summer|4'
    dcat t.csv:footer=1,skip-empty | prints '1|2'
}

@test "a record whose values are all empty is written so that it reads back" {
    local output strict
    lines k,a,b 1,, 2,x, 3,, >in.csv
    for output in o.csv o.tsv o.psv:crlf 'o.csv:sep=||' o.tsv:null=NA o.csv:keep-empty o.tsv:keep-empty; do
        dfile_flow -i in.csv -o "$output" '( keep a b )'
        for strict in '' --strict; do
            dcat $strict "$output" | prints '|' 'x|' '|'
        done
    done
    dcat -f a,b -o o.tsv in.csv
    holds o.tsv $'a\tb' $'""\t' $'x\t' $'""\t'
    lines a,b , x, >in.csv
    dfile_sort -k a -i in.csv:keep-empty -o - | prints a,b '"",' x,
    dcat -o -:keep-empty in.csv:keep-empty | cmp - in.csv
    plain p a b
    dcat -o p in.csv:keep-empty
    holds p.dat '|' 'x|'
    lines a,b '"""""",1' '"""""",' >in.csv
    fails 'record 2*two quotes*option csv' dcat -o o.tsv in.csv
    dcat -o o.tsv:csv in.csv
    dcat o.tsv:csv | prints '""|1' '""|'
}

@test "under a path's header, any record may have empty cells to spare" {
    gives t.csv 'a,b\n1,2,\n3,4\n5,,,""\r\n' 'a,b\n1,2\n3,4\n5,\n'
    gives t.psv 'a|b\n1|2\n3|4||\n' 'a,b\n1,2\n3,4\n'
    lines a,b 1,2, 3,4,,5 >t.csv
    fails 'record 2 (line 3): too many fields' dcat t.csv
    lines a,b 1,2 3,4, >t.csv
    fails 'record 2 (line 3): too many fields' dcat --strict t.csv
}

@test "a header's last columns are dropped if they have no names and no values" {
    gives t.csv 'a,b,,\n1,2,,\n3,,,\n' 'a,b\n1,2\n3,\n'
    gives t.csv 'a,,b,,\n1,,2,,\n3,,4,5,\n' 'a,,b,\n1,,2,\n3,,4,5\n'
    gives t.csv 'a,b,\n1,2,\n' 'a,b,\n1,2,\n' --strict
    lines a,b, 1,2,3 >m1.csv
    lines a,b, 4,5, >m2.csv
    dcat 'm?.csv' | prints '1|2|3' '4|5|'
    { echo a,b,; yes 1,2, | head -60000; echo 3,4,5; } >t.csv
    fails 'record 60001 (line 60002): too many fields*option header' dcat t.csv
    dcat t.csv:header | tail -2 | prints '1|2|' '3|4|5'
}

@test "an odd record reads the same wherever it stands" {
    python3 "$BATS_TEST_DIRNAME/odd_records.py" 1 150
}

# faulty LINE...: t.csv has twelve good records, but for these, each of which starts with its number.
faulty() {
    lines "$@" | awk -F: '{ odd[$1] = $2 }
        END { print "k,v,w"; for (i = 1; i <= 12; i++) print (i in odd) ? odd[i] : i + 10 "," i "," i }' >t.csv
}

# blames COMMAND...: it fails for record 5, at any block size.
blames() {
    local size
    for size in 9 40 ''; do
        DFILE_BLOCK_SIZE=$size fails 't.csv: record 5 ' "$@"
    done
    [[ ! -e o.csv ]]
}

@test "the earliest bad record is blamed, whichever stage finds it" {
    local later sum='( where ( > ( + $w 1 ) 0 ) )'
    for later in 9:19,9 '9:19,"9"x,9' '12:22,"1' 9:19,9,x 9:10,9,9; do
        faulty 5:15,x,5 "$later"
        blames dfile_flow -i t.csv -o o.csv '( compute ( y ( * $v 2 ) ) )'
        blames dfile_agfunc -k k -s v,s -x "$sum" -i t.csv -o o.csv
        blames dfile_sort -k v.n -x "$sum" -i t.csv -o o.csv
        faulty 5:10,5,5 "$later"
        blames dfile_agfunc -k k -s v,s -x "$sum" -i t.csv -o o.csv
        faulty 5:15,5,x "$later"
        blames dcat -x "$sum" -o o.csv t.csv
        faulty '5:15,5|5,5' "$later"
        blames dfile_flow -i t.csv -o o.psv "$sum"
        faulty 5:15,5 "$later"
        blames dfile_agfunc -k k -s w,s -i t.csv -o o.csv
    done
    faulty 5:15,5,x '9:19,9|9,9'
    blames dfile_flow "( read t.csv ) ( write o.psv ) $sum ( write o.csv )"
}
