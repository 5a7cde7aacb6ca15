#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # variables are data; bats sets stderr
# The input option part=K/N.
load common

@test "the shares are each record once, in order, in every format and for any N" {
    python3 "$BATS_TEST_DIRNAME/parts.py" 1 60
}

@test "the shares of a large file are even, and each is read without the rest" {
    skip_if_emulated
    local file k bytes
    { echo k,v; seq -f '%.0f,plain' 1000000 2000000; } >plain.csv
    sed 's/plain/"p\nq,r"/' plain.csv >quoted.csv
    for file in plain.csv quoted.csv; do
        for k in {0..7}; do
            bytes=$(sh -c 'dcat -f k "$0" >share; sed -n "s/^rchar: //p" /proc/$$/io' "$file:part=$k/8")
            ((bytes < $(stat -c %s "$file") / 3 && ($(wc -l <share) + 50) / 100 == 1250))
            cat share
        done | cmp - <(seq 1000000 2000000)
    done
}

@test "empty records between CRs fall in one share each" {
    local k
    printf 'k\r1\r\r2\r\r\r3\r\r4\r' >t.csv
    for k in {0..12}; do dcat "t.csv:part=$k/13"; done | prints 1 '' 2 '' '' 3 '' 4
}

@test "K and N may come from tags and variables, and may follow a name from the catalog" {
    plain t k
    seq 1000 1099 >t.dat
    echo 'share:|:10::t.cfg:t.dat:part=%s/${N}' >>dfile.cfg
    N=4 dcat -t %s=1 share | cmp - <(seq 1025 1049)
    K=3 dcat 't:part=${K}/4' | cmp - <(seq 1075 1099)
    N=4 fails 'the tag %s has no value' dcat share
    fails 'part=4/4 is not K/N' dcat t:part=4/4
    fails 'part=1 is not K/N' dcat t:part=1
    fails 'part=0/0 is not K/N' dcat t:part=0/0
    fails 'cannot be written' dcat -o o.csv:part=0/2 t
    echo 'a|b' >>t.dat
    fails 't.dat: the share from byte 376: record 26: too many fields' dcat t:part=3/4
}

@test "a file that cannot be cut is refused with the remedy, and several are shared out whole" {
    local k
    for k in 0 1 2; do
        lines k "${k}0" "${k}1" | gzip >"m$k.csv.gz"
    done
    for k in 0 1 2; do
        dcat "m?.csv.gz:part=$k/3" | prints "${k}0" "${k}1"
    done
    fails 'm0.csv.gz: part= cannot cut*uncompress it, or make it several files' dcat m0.csv.gz:part=0/2
    dcat m0.csv.gz:part=0/1 | prints 00 01
    fails 'cannot cut a pipe' dcat -- -:part=0/2 </dev/null
    lines k >t.cfg
    echo 'packed::::t.cfg:packed' >dfile.cfg
    dcat -o packed m0.csv.gz
    fails 'convert it to a delimited format' dcat packed:part=1/2
}

@test "records of one length are cut, and a file with control totals is checked whole" {
    local k
    echo '( layout ( field k ( width 3 ) ) ( field v ( width 2 ) ) )' >fixed.layout
    { echo k,v; seq -f '%.0f,ab' 100 140; } >t.csv
    for options in fixed fixed,record=5 "fixed,record=5,encoding=$EBCDIC"; do
        dcat -o "t.dat:layout=fixed.layout,$options" t.csv
        for k in {0..6}; do
            dcat -f k "t.dat:layout=fixed.layout,$options,part=$k/7"
        done | cmp - <(seq 100 140)
    done
    echo '( layout ( field k ) ( field v ) ( trailer ( field t ( value T ) ) ( field n ( count ) ) ) )' >t.layout
    dcat -o m0.csv:layout=t.layout t.csv
    fails 'checked against all of it' dcat m0.csv:layout=t.layout,part=0/2
    sed /^120/d m0.csv >m1.csv
    dcat -f k 'm?.csv:layout=t.layout,part=0/2' | cmp - <(seq 100 140)
    fails 'm1.csv*41*40' dcat -o o.csv 'm?.csv:layout=t.layout,part=1/2'
}

@test "an edge deep in a quoted value that looks like records fails the share before it" {
    { lines k,v 1,a '2,"start'; seq -f '%.0f,x' 300000; lines 'end"' 3,b; } >t.csv
    fails 'part= cannot tell where' dcat --rejects bad t.csv:part=0/2
}
