#!/usr/bin/env bats
# The fixed format, under a typed layout.
# shellcheck disable=SC2154 # bats sets stderr
load common

setup() {
    common_setup
    echo '( layout ( field name ( width 4 ) ) ( filler 1 ) ( field n ( decimal 1 ) ( width 5 ) ) )' >l
}

# reads OPTIONS TEXT: the file holds the usual two records.
reads() {
    printf '%b' "$2" >in
    for size in 3 262144; do
        DFILE_BLOCK_SIZE=$size dcat "in:layout=l,$1" >out
        holds out 'Ada|1.5' ' Bo|'
    done
}

# writes OPTIONS TEXT: the usual two records give that text, and are read back.
writes() {
    lines n,name 1.5,Ada ', Bo' >in.csv
    dcat -o "written:layout=l,$1" in.csv
    printf '%b' "$2" | cmp - written
    reads "$@"
}

# refuses OPTIONS TEXT PATTERN
refuses() {
    printf '%b' "$2" >in
    fails "$3" dcat -o out.csv "in:layout=l,$1"
    [[ ! -e out.csv ]]
}

@test "records are lines, a number of bytes, or follow descriptors" {
    writes fixed 'Ada    1.5\n Bo       \n'
    writes fixed,crlf,skip=1 '\r\nAda    1.5\r\n Bo       \r\n'
    writes record=10 'Ada    1.5 Bo       '
    writes record=12 'Ada    1.5   Bo         '
    writes record=rdw '\0\x0e\0\0Ada    1.5\0\x0e\0\0 Bo       '
    writes "fixed,encoding=$EBCDIC" '\xc1\x84\x81@@@@\xf1K\xf5\x25@\xc2\x96@@@@@@@\x25'
    reads "fixed,encoding=$EBCDIC" '\xc1\x84\x81@@@@\xf1K\xf5\x15@\xc2\x96@@@@@@@\x15'
    reads fixed '\xef\xbb\xbfAda x01.5    \r\n\r\n Bo       '
    reads fixed 'Ada    1.5\n Bo       \n\x1a'
    reads fixed,ragged 'Ada  1.5\n Bo\n'
    reads record=11 'Ada    1.5\n Bo       '
    reads record=rdw,ragged '\0\x0c\0\0Ada  1.5\0\x07\0\0 Bo'
    echo 'own::~::l:own.dat:fixed' >dfile.cfg
    dcat -o own in.csv
    [[ $(cat own.dat) == 'Ada    1.5~ Bo       ~' && $(dcat own) == $'Ada|1.5\n Bo|' ]]
}

@test "a record that does not fit is an error, never a shift" {
    refuses fixed 'Ada    1.5\nBo\n' 'in: record 2: short record*the option ragged'
    refuses fixed 'Zoë    1.5\n' 'record 1: long record*characters of several bytes'
    refuses fixed 'Ada    1x5\n' "in: record 1: field n: byte 6: '1x5' is not a number"
    refuses record=10 'Ada    1.5\nBo     2.5\n' 'lines of 11 bytes*record=line'
    refuses record=10 'Ada  1.5\nBo     2.5\n' 'line 1 has 9 bytes*record=line'
    refuses record=10 'Ada    1.5Bo' 'record 2: the last record is cut off'
    refuses record=rdw '\0\x0e\0\0Ada    1.5Bo     2.5' "record 2: X'426F2020' is not a record descriptor"
    refuses record=rdw '\0\x0e\0\0Ada    1.5\0\x0e\0\0Bo' 'record 2: the last record is cut off'
    refuses record=rdw '\0\x0f\0\0Ada    1.55' 'record 1: long record'
    refuses fixed,encoding=UTF-8 'Ad\xff    1.5\n' 'field name: byte 1: *is not valid UTF-8'
    refuses record=9 '' 'has 10 bytes, which is more than record=9'
    refuses record=some '' 'is not line, rdw, bdw, or a length'
    refuses fixed,header '' 'give the option skip=1'
    refuses fixed,encoding=UTF-16 '' 'cannot be in UTF-16'
    refuses fixed,csv '' 'different formats'
    echo '( layout ( field name ) )' >l
    refuses fixed '' 'the field name needs ( width BYTES )'
    fails 'needs a layout file' dcat in:fixed
}

@test "widths count the file's bytes, in any encoding" {
    lines name,n Zoë,1 >in.csv
    dcat -o latin:layout=l,fixed,encoding=LATIN1 in.csv
    printf 'Zo\xeb    1.0\n' | cmp - latin
    lines name,n 東京,1 >in.csv
    for encoding in SHIFT_JIS EUC-JP; do
        dcat -o "wide:layout=l,fixed,encoding=$encoding" in.csv
        [[ $(iconv -f "$encoding" -t UTF-8 wide) == '東京   1.0' ]]
        [[ $(dcat "wide:layout=l,fixed,encoding=$encoding") == '東京|1.0' ]]
    done
    fails 'field name: *is too long' dcat -o out:layout=l,fixed in.csv
    fails "field name: *cannot be written in $EBCDIC" dcat -o "out:layout=l,fixed,encoding=$EBCDIC" in.csv
    lines name,n Ada,1000 >in.csv
    fails "field n: '1000.0' is too long" dcat -o out:layout=l,fixed in.csv
}

@test "pictures give zeros, implied points and packed totals" {
    echo '( layout ( field kind ( select D ) ( width 1 ) ) ( field n ( picture "S9(3)V9" COMP-3 ) )
                   ( trailer ( field tag ( value T ) ( picture X ) ) ( field c ( count ) ( picture 99 ) )
                             ( field s ( sum n ) ( picture "S99V9" SIGN LEADING SEPARATE ) ) ) )' >l
    lines n 1.5 -12 >in.csv
    dcat -o out:layout=l,record=7 in.csv
    printf 'D\0\x01\x5c   D\0\x12\x0d   T02-105' | cmp - out
    { printf 'Xnumber' && cat out; } >mixed
    quietly dcat mixed:layout=l,record=7
    [[ $output == $'D|1.5\nD|-12.0' ]]
}

@test "short records padded to long ones need little memory" {
    skip_if_sanitized
    echo '( layout ( field code ( width 1 ) ) ( filler 19999 ) )' >l
    { echo code && yes x | head -n 20000; } >in.csv
    size=$(ulimit -v 200000 && dcat --threads 1 -o -:layout=l,record=20000 in.csv | wc -c)
    ((size == 20000 * 20000))
}
